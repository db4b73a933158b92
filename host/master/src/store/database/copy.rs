//! Copying a SQLite database into an empty one of PostgreSQL's.

use super::{Cell, Database, EACH, Row, params};
use crate::store::Result;

/// Those that others refer to come first.
const TABLES: &str = "keys converted minions module_sets jobs sealed_jobs deliveries subtrees mirror \
    modules revocations audit mine returns return_queues";

const ROWS_AT_ONCE: usize = 5000;
const BYTES_AT_ONCE: usize = 16 << 20;

/// Within the transaction that `to` has open. Returns the number of rows of each table.
pub fn copy_all(from: &Database, to: &Database) -> Result<Vec<(&'static str, usize)>> {
    let copy = |table| Ok((table, copy_table(from, to, table)?));
    let counts = TABLES.split_whitespace().map(copy).collect::<Result<_>>()?;
    for table in ["audit", "returns"] {
        let sql = format!(
            "SELECT setval(pg_get_serial_sequence('{table}', 'number'), max(number)) FROM {table}"
        );
        to.change(&sql, params![])?;
    }
    Ok(counts)
}

fn copy_table(from: &Database, to: &Database, table: &str) -> Result<usize> {
    // A trigger has counted the queues again, but knows nothing of what they dropped.
    to.change(&format!("DELETE FROM {table}"), params![])?;
    let kinds =
        from.rows("SELECT type FROM pragma_table_info(?) ORDER BY cid", params![table], |row| {
            row.text(0)
        })?;
    let insert = format!("INSERT INTO {table} SELECT {} {EACH}", vec!["?"; kinds.len()].join(", "));
    let (mut part, mut bytes) = (Vec::new(), 0);
    let copied = from.rows(&format!("SELECT * FROM {table}"), params![], |Row(cells)| {
        part.push(
            cells.iter().zip(&kinds).map(|(cell, kind)| owned(cell, kind, &mut bytes)).collect(),
        );
        if part.len() >= ROWS_AT_ONCE || bytes >= BYTES_AT_ONCE {
            bytes = 0;
            to.change_each(&insert, part.drain(..))?;
        }
        Ok(())
    })?;
    to.change_each(&insert, part)?;
    Ok(copied.len())
}

/// SQLite's NULL has no type, so it takes its column's.
fn owned(cell: &Cell, kind: &str, bytes: &mut usize) -> Cell<'static> {
    match (cell, kind) {
        (Cell::Int(None), "TEXT") => Cell::Text(None),
        (Cell::Int(None), "BLOB") => Cell::Bytes(None),
        (Cell::Int(number), _) => Cell::Int(*number),
        (Cell::Text(text), _) => Cell::Text(text.as_ref().map(|text| text.to_string().into())),
        (Cell::Bytes(blob), _) => {
            *bytes += blob.as_ref().map_or(0, |blob| blob.len());
            Cell::Bytes(blob.as_ref().map(|blob| blob.to_vec().into()))
        }
    }
}
