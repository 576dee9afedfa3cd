# Writes surgery_spline.csv: the grid, basis and prior of deconvolveR 1.2-1 on its surgery data.
library(deconvolveR)
theta <- (1:99) / 100
fit <- deconv(tau = theta, X = surg, family = "Binomial", c0 = 1)
table <- data.frame(theta, g = fit$stats[, "g"], setNames(data.frame(unclass(fit$Q)), paste0("q", 1:5)))
write.csv(signif(table, 9), "surgery_spline.csv", quote = FALSE, row.names = FALSE)
