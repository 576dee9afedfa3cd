//! The page of `shrink --report`.

use crate::support::{example, run};

fn page(options: &str, table: impl AsRef<[u8]>) -> String {
    let run = run(&format!("shrink {options} --report page.html"), table).ok();
    let page = std::fs::read_to_string(run.path("page.html")).unwrap();
    assert!(!page.contains("NaN"), "{options}");
    page
}

#[test]
fn the_default_page_has_every_part() {
    let page = page("--z z", example("prostate.csv"));
    let titles = ["Before and after", "The 10 highest", "The prior", "The data, and what", "How surprising"];
    for title in titles {
        assert!(page.contains(&format!("<title>{title}")), "{title}");
    }
    assert!(page.contains("families that were compared") && page.contains("point-laplace"));
}

#[test]
fn a_large_table_gives_a_small_page_that_names_its_extremes() {
    let mut table = String::from("name,z\n");
    for row in 0..150_000 {
        table += &format!("unit,{:.3}\n", 2.0 * f64::from(row).sin());
    }
    table += "<i>top</i>,9\nbottom,-9\n";
    let page = page("--prior normal --columns post_sd", table);
    assert!(page.len() < 500_000 && page.contains("random sample"));
    assert!(page.contains(">&lt;i&gt;top&lt;/i&gt;<") && page.contains(">bottom<"));
}

#[test]
fn every_model_and_awkward_table_gets_a_page() {
    let table = "g,x,se,k,n,v,w\na,1,1,0,5,0,1\na,-2,2,3,9,2,0\nb,4,1,7,7,0.5,30\nb,0.5,1,1,8,3,2\na,3,1,0,0,1,1\nb,2,1,2,6,9,1\n";
    for options in [
        "--estimate x --prior npmle --weight w",
        "--estimate x --df 5 --prior unimodal",
        "--estimate x --prior horseshoe --by g",
        "--estimate x --full-bayes",
        "--estimate x --covariates v",
        "--successes k --trials n",
        "--count k --method robbins",
        "--variance v --df 4",
    ] {
        assert!(page(options, table).contains("<title>Every row"), "{options}");
    }
    for table in ["z\n1\n", "z\n2\n2\n2\n", "z\n0\n1\n1e6\n", "estimate,se\n1,0\n2,inf\n3,1\n"] {
        assert!(page("--prior point-normal", table).contains("<title>Every row"), "{table}");
    }
}
