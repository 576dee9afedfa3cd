//! Seeded random input for the reader.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::reading::read;

/// What the reader gives a meaning to.
const TOKENS: &[&[u8]] = &[
    b",",
    b";",
    b"\t",
    b" ",
    b"|",
    b"\n",
    b"\n",
    b"\r",
    b"\r\n",
    b"\"",
    b"\"\"",
    b"#",
    b"1",
    b"-2.5",
    b"1,234",
    b"e",
    b".",
    b"NA",
    b"x",
    b"estimate",
    b"Total",
    b"\xef\xbb\xbf",
    b"\xff\xfe",
    b"\xfc",
    b"\x1f\x8b",
    b"\0",
];

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_bytes_give_a_table_or_a_message(tokens in vec(select(TOKENS), 0..40)) {
        if let Ok(table) = read(tokens.concat()) {
            prop_assert!(!table.is_empty());
            for column in table.header().columns() {
                prop_assert_eq!(table.labels(column).codes.len(), table.len());
                prop_assert!(table.numbers(column).map_or(true, |numbers| numbers.len() == table.len()));
            }
        }
    }

    #[test]
    fn what_a_csv_writer_saves_is_read_back(
        rows in vec(("[a-z][a-z0-9 ,;|\t\"\n#.]{0,8}", -1e6..1e6, 0..100_u8), 1..6),
        delimiter in select(&b",;\t"[..]),
        quotes_all: bool,
    ) {
        let style = if quotes_all { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary };
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).quote_style(style).from_writer(Vec::new());
        writer.write_record(["id", "estimate", "n"]).unwrap();
        rows.iter().for_each(|row| writer.serialize(row).unwrap());
        let table = read(writer.into_inner().unwrap()).unwrap();

        let estimates: Vec<f64> = rows.iter().map(|row| row.1).collect();
        prop_assert_eq!(table.numbers(table.column("estimate").unwrap()).unwrap(), estimates);
        prop_assert!(table.cells(table.column("id").unwrap()).eq(rows.iter().map(|row| row.0.as_bytes())));
    }
}
