# Derives prostate.csv from `singh2002` in the R package sda (r-sda on conda-forge).
# Usage: Rscript prostate.R > prostate.csv
data(singh2002, package = "sda")
cancer <- singh2002$x[singh2002$y == "cancer", ]
healthy <- singh2002$x[singh2002$y == "healthy", ]

squares <- function(group) colSums(scale(group, scale = FALSE)^2)
df <- nrow(cancer) + nrow(healthy) - 2
estimate <- colMeans(cancer) - colMeans(healthy)
se <- sqrt((squares(cancer) + squares(healthy)) / df * (1 / nrow(cancer) + 1 / nrow(healthy)))
# The normal value with the same tail as t, through the smaller tail.
z <- -sign(estimate) * qnorm(pt(-abs(estimate / se), df))

genes <- data.frame(gene = paste0("g", seq_along(z)), signif(cbind(estimate, se, z), 6))
write.csv(genes, stdout(), quote = FALSE, row.names = FALSE)
