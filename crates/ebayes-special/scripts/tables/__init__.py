"""Reference tables: each function here yields a CSV header, then its rows."""
