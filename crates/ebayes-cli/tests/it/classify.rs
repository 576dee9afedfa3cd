//! `ebayes classify`, against pamr on the prostate data.

use crate::support::{assert_close, example, run, run_with};

const SMALL: &str = "id,class,f1,f2,f3\n1,b,1.0,0.3,7\n2,b,1.4,-0.2,7\n3,b,0.6,0.1,7\n4,a,4.0,0.2,7\n5,a,4.5,-0.3,7\n\
                     6,a,3.5,0.2,7\n7,,3.9,0,7\n8,a,,0,7\n";

#[test]
fn centroids_match_pamr() {
    let run = run("classify --label class --threshold 2", example("prostate_expression.csv.gz")).ok();
    assert_eq!(run.names(), ["predicted", "p_cancer", "p_healthy"]);
    assert_eq!((run.number("/features_kept"), run.number("/training_errors")), (19.0, 9.0));
    assert_close(run.column("p_cancer")[0], 0.48451, 2e-5);
    assert!(run.number("/cv_error") > 9.0 / 102.0);
}

#[test]
fn each_method_predicts_well_and_writes_a_report() {
    for method in ["centroids", "bayes", "bayes --prior point-laplace"] {
        let line = format!("classify --label class --report r.html --method {method}");
        let run = run(&line, example("prostate_expression.csv.gz")).ok();
        assert!(run.number("/cv_error") < 0.15, "{method}");
        assert!(std::fs::read_to_string(run.path("r.html")).unwrap().matches("<svg").count() >= 2);
    }
}

#[test]
fn unlabelled_and_new_rows_are_predicted() {
    for method in ["centroids", "bayes"] {
        let run = run(&format!("classify --label class --method {method}"), SMALL).ok();
        assert_eq!(run.texts("predicted"), ["b", "b", "b", "a", "a", "a", "a", ""]);
        assert_eq!((run.number("/rows_used"), &run.summary()["kept"][0]), (6.0, &"f1".into()));
    }
    let files = [("in.csv", SMALL.as_bytes()), ("new.csv", b"f3,f2,f1\n0,0,4\n0,0,1\n")];
    let run = run_with(&["classify", "in.csv", "--label", "class", "--predict", "new.csv"], &files).ok();
    assert_eq!(run.texts("predicted"), ["a", "b"]);
}

#[test]
fn faults_name_their_cause() {
    run("classify --label class", SMALL.replace(",b,", ",a,")).fails(1, &["two classes or more"]);
    run("classify --label class --method bayes", SMALL.replace("1,b", "1,c")).fails(1, &["two classes, not 3"]);
    run("classify --label class", SMALL.replace("1.4", "-Inf")).fails(1, &["line 3", "f1", "finite"]);
    run("classify --label class --method bayes --threshold 1", SMALL).fails(2, &["--threshold does not apply"]);
}
