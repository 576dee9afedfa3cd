//! The reader, called directly: files as people save them.

use std::io::Write;

use ebayes_cli::input::{ReadOptions, Table};
use ebayes_cli::{Failure, Result};
use flate2::write::GzEncoder;

pub(crate) fn read(bytes: impl AsRef<[u8]>) -> Result<Table> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    Table::read(file.path(), &ReadOptions::default())
}

fn numbers(bytes: impl AsRef<[u8]>, name: &str) -> Result<Vec<f64>> {
    let table = read(bytes)?;
    table.numbers(table.column(name)?)
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, words: &[&str]) {
    let Err(Failure::Data(message)) = numbers(bytes, "estimate") else { panic!("it was read") };
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

const CLEAN: &str = "id,estimate,se\na,1.5,0.5\nb,-2.25,1\nc,1234,2\n";

#[test]
fn every_way_of_saving_gives_the_same_numbers() {
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(CLEAN.as_bytes()).unwrap();
    let utf16 = |order: fn(u16) -> [u8; 2]| format!("\u{feff}{CLEAN}").encode_utf16().flat_map(order).collect();
    let texts = [
        CLEAN.into(),
        CLEAN.trim_end().into(),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " "),
        CLEAN.replace(',', ", "),
        CLEAN.replace(',', " \t  ").replace('\n', " \n  "),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', "\t").replace('.', ","),
        CLEAN.replace(',', " ").replace('.', ","),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace('\n', "\n\n"),
        CLEAN.replace('\n', "\n,,\n"),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replace('-', "\u{2212}"),
        CLEAN.replace("1234", "\"1,234\""),
        CLEAN.replace("1234", "1 234"),
        CLEAN.replace("id,estimate,se", " ID , Estimate ,SE"),
        CLEAN.replace("id,", ""),
        CLEAN.replace("id,", "\"\","),
        CLEAN.replace("b,", "# a remark\nb,"),
        CLEAN.replace("b,", "\"two\nlines, \"\"quoted\"\"\","),
        CLEAN.replace("id,", "").replace(',', " "),
        CLEAN.replace("id,", "").replace(',', "\t"),
        format!("\u{feff}{CLEAN}"),
        format!("#{CLEAN}"),
        format!("# {}", CLEAN.replace(',', " ")),
        format!("# made by \"us, today\n# version 2\n{CLEAN}"),
        format!("Results of the trial\n{CLEAN}"),
        format!("Results, second draft, final\n{CLEAN}"),
        format!("Results,,\nSamples,3,\n,,\n{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("{CLEAN},,\n,,\n\n"),
        format!("{CLEAN}Total,1233.25,3.5\n"),
        "sep=,\nestimate\n1.5\n  \n-2.25\n1234\n".into(),
        format!("{CLEAN}\nSource: our own work, unpublished\n"),
        format!("{CLEAN},,\nSource: our own work,,\n"),
        "id,estimate,se\na,\"1,5\",\"0,5\"\nb,\"-2,25\",1\nc,\"1.234,0\",2\n".into(),
        "estimate\n1.5\n-2.25\n1234\n".into(),
        "estimate\n1,5\n-2,25\n1234\n".into(),
        "Our results\nestimate\n1.5\n-2.25\n1234\n".replacen('\n', "\n\n", 1),
    ];
    let windows_1252 = b"id,estimate,se\nM\xfcller,1.5,0.5\nb,-2.25,1\nc,1234,2\n".to_vec();
    let binary = [gzip.finish().unwrap(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), windows_1252];
    for bytes in texts.map(String::into_bytes).into_iter().chain(binary) {
        let found = numbers(&bytes, "estimate").map_err(|failure| format!("{failure:?}"));
        assert_eq!(found, Ok(vec![1.5, -2.25, 1234.0]), "{:?}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn missing_values_keep_their_places() {
    for spelling in ["", "NA", "NaN", " n/a ", "#N/A", "NULL", "None", ".", "-"] {
        let found = numbers(format!("id,estimate\na,{spelling}\nb,2\nc,{spelling}\n"), "estimate").unwrap();
        assert_eq!(format!("{found:?}"), "[NaN, 2.0, NaN]", "{spelling:?}");
    }
    assert_eq!(format!("{:?}", numbers("estimate,se\n1,1\n,\n3,1\n,\n", "estimate").unwrap()), "[1.0, NaN, 3.0]");
}

#[test]
fn faults_name_their_place_and_cause() {
    for end in ["\n", "\r\n", "\r"] {
        assert_refused("Title\n\nid,estimate\na,1\n\nb,oops\n".replace('\n', end), &["line 6", "\"estimate\"", "oops"]);
    }
    assert_refused("id,estimate,se\na,high,low\nb,1,1\n", &["line 2", "high"]);
    assert_refused("id,estimate,se\na,1,1\nb,2\nc,3,1\n", &["line 3", "2 cells", "3"]);
    assert_refused("id,estimate\na,1\n\"b,2\nc,3\n", &["line 3", "quote"]);
    assert_refused("id,estimate\na,\"1,234\"\nb,7\n", &["line 2", "1,234", "--decimal"]);
    assert_refused("id;estimate\na;1.234\nb;7\n", &["line 2", "1.234", "--decimal"]);
    assert_refused("id;estimate\na;1,5\nb;2,5\nc;3.5\n", &["line 4", "decimal point"]);
    assert_refused("id,estimate\na,1,5\nb,2,25\n", &["decimal commas"]);
    assert_refused("id,estmate\na,1\n", &["did you mean \"estmate\"", "\"id\", \"estmate\""]);
    assert_refused("estimate,estimate\n1,2\n", &["columns 1 and 2"]);
    assert_refused("1,2\n3,4\n", &["column names"]);
    assert_refused("id,estimate\n", &["no rows"]);
    assert_refused("", &["empty"]);
    assert_refused(b"PK\x03\x04", &["workbook"]);
    assert_refused(b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x4b", &["cannot read"]);
}

#[test]
fn quoted_line_ends_survive_the_cuts_between_blocks() {
    let rows = 100_000;
    let body: String = (0..rows).map(|row| format!("\"unit\n\"\"{row}\"\",\n\",5\" disk,{row}\r\n")).collect();
    let table = read(format!("id,size,estimate\r\n{body}")).unwrap();
    assert!(table.blocks().len() > 4);
    let found = table.numbers(table.column("estimate").unwrap()).unwrap();
    assert!(found.into_iter().eq((0..rows).map(f64::from)));
    assert_refused(format!("id,size,estimate\r\n{body}x,y,z\r\n"), &[&format!("line {},", 3 * rows + 2)]);
}

#[test]
fn limits_are_refused_by_name() {
    assert_refused(format!("id,estimate\na,1\n{},2\n", "x".repeat(17 << 20)), &["line 3", "16 MiB"]);
    assert_refused(format!("{}\n{}\n", "x,".repeat(500_001), "1,".repeat(500_001)), &["columns", "500000"]);
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_cells_become_the_text_of_a_csv_file() {
    // Written by pyarrow, with another codec for each column.
    let file = crate::support::fixture("table.parquet");
    let run = crate::support::run("shrink --prior normal --scale 1", &file).ok();
    assert_eq!(run.texts("id"), ["a", "b, c", "", "Müller"]);
    assert_eq!((run.texts("day")[1].as_str(), run.texts("se")[1].as_str()), ("2024-01-02", "0.1"));
    crate::support::assert_close(run.column("post_mean")[0], 0.75, 1e-12);
    assert!(run.column("post_mean")[2].is_nan());
    assert_refused(&file[..file.len() / 2], &["cannot read"]);
}

#[cfg(not(feature = "parquet"))]
#[test]
fn parquet_names_its_feature() {
    assert_refused(crate::support::fixture("table.parquet"), &["--features parquet"]);
}
