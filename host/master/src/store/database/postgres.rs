//! PostgreSQL, for the masters of a cluster.
//!
//! Every transaction takes one advisory lock. So the masters see what a single writer would have
//! made, nothing can deadlock, and `changes` are committed in the order of their numbers.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::pin::pin;
use std::time::{Duration, Instant};

use futures::TryStreamExt;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Statement};

use super::server::silent;
use super::{Backend, Cell, EACH, Parameters, Row, Server, Visit, pending};
use crate::store::{Error, Result};

/// Never edit one that has been released: add the next, here and for SQLite.
const MIGRATIONS: &[&str] = &[include_str!("postgres-1.sql")];

/// The number spells "brine".
const BEGIN: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(422826700389)";

/// A master that freezes with the lock loses it after five seconds. Plans are kept while tables
/// grow from nothing, so they must go by the indexes from the start.
const SETTINGS: &str = "
    SET search_path = brine; SET client_min_messages = error; SET jit = off;
    SET idle_in_transaction_session_timeout = '5s'; SET tcp_user_timeout = '5s';
    SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SELECT set_config('synchronous_commit', 'on', FALSE) WHERE current_setting('synchronous_commit') = 'off'";

const STATEMENT_TIME: Duration = Duration::from_secs(20);

/// For so long after a failed attempt, operations fail without another.
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);

/// The rows of [`Backend::run_for_each`] are sent in parts of about this size.
const PART_BYTES: usize = 16 << 20;

type Parameter<'a> = (Box<dyn ToSql + Sync + 'a>, Type);

pub struct Postgres {
    server: Server,
    session: Option<Session>,
    outage: Option<(Instant, Error)>,
    transaction: Transaction,
    /// `None` once this is being dropped.
    runtime: Option<Runtime>,
}

struct Session {
    client: Client,
    statements: HashMap<String, Statement>,
    _link: JoinSet<()>,
}

#[derive(Default)]
enum Transaction {
    #[default]
    None,
    Open {
        has_news: bool,
    },
    Failed(Error),
}

impl Postgres {
    pub fn new(server: Server) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = Some(runtime.map_err(|error| Error::Database(error.to_string().into()))?);
        Ok(Self { server, session: None, outage: None, transaction: Transaction::None, runtime })
    }

    /// A failure dooms the open transaction, and a silence the connection too.
    fn call<T>(&mut self, work: impl AsyncFnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let Self { server, session, outage, transaction, runtime } = self;
        let attempt = async {
            let session = match (&mut *session, &*transaction, &*outage) {
                (Some(session), ..) => session,
                // The rest of a transaction must not go to a new connection.
                (None, Transaction::Failed(error), _) => return Err(error.clone()),
                (None, _, Some((when, error))) if when.elapsed() < RECONNECT_PAUSE => {
                    return Err(error.clone());
                }
                (vacant, ..) => {
                    let opened = timeout(STATEMENT_TIME, Session::open(server))
                        .await
                        .unwrap_or(Err(silent()));
                    note_outage(outage, opened.as_ref().err());
                    vacant.insert(opened?)
                }
            };
            timeout(STATEMENT_TIME, work(session)).await.unwrap_or(Err(silent()))
        };
        let result = runtime.as_ref().ok_or(Error::Stopped)?.block_on(attempt);
        if let Err(error) = &result {
            session.take_if(|_| matches!(error, Error::Away(_)));
            if let Transaction::Open { .. } = transaction {
                *transaction = Transaction::Failed(error.clone());
            }
        }
        result
    }

    fn query(
        &mut self,
        sql: &str,
        text: impl FnOnce() -> String,
        parameters: &[Parameter],
        visit: Visit,
    ) -> Result<u64> {
        let changed = self.call(async |Session { client, statements, .. }| {
            if !statements.contains_key(sql) {
                let types: Vec<_> = parameters.iter().map(|(_, kind)| kind.clone()).collect();
                statements.insert(sql.to_owned(), client.prepare_typed(&text(), &types).await?);
            }
            let values = parameters.iter().map(|(value, _)| &**value as &dyn ToSql);
            let mut rows = pin!(client.query_raw(&statements[sql], values).await?);
            while let Some(row) = rows.try_next().await? {
                let cells = (0..row.len()).map(|column| cell(&row, column));
                if visit(&Row(cells.collect::<Result<_>>()?))?.is_break() {
                    break;
                }
            }
            Ok(rows.rows_affected().unwrap_or(0))
        })?;
        // Going back to a savepoint is all that succeeds in a failed transaction.
        if sql.starts_with("ROLLBACK TO") || sql.starts_with("INSERT INTO changes") {
            self.transaction = Transaction::Open { has_news: true };
        }
        Ok(changed)
    }

    fn command(&mut self, sql: &str) -> Result<()> {
        self.call(async |session| Ok(session.client.batch_execute(sql).await?))
    }
}

impl Backend for Postgres {
    fn run(&mut self, sql: &str, parameters: &[Cell], visit: Visit) -> Result<u64> {
        let parameters: Vec<_> = parameters.iter().map(parameter).collect();
        self.query(sql, || with_parameters(sql, "$"), &parameters, visit)
    }

    /// Each parameter travels as an array, and the statement takes them apart again.
    fn run_for_each(&mut self, sql: &str, rows: &[Parameters], visit: Visit) -> Result<()> {
        let mut bytes = 0;
        let fits = |row: &Parameters, _: &Parameters| {
            bytes += row.iter().map(size).sum::<usize>();
            bytes < PART_BYTES || std::mem::take(&mut bytes) == 0
        };
        for part in rows.chunk_by(fits) {
            let columns = 0..part[0].len();
            let arrays: Vec<_> = columns.map(|column| array(part, column)).collect();
            self.query(sql, || for_arrays(sql, arrays.len()), &arrays, visit)?;
        }
        Ok(())
    }

    fn begin(&mut self) -> Result<()> {
        let had_session = self.session.is_some();
        match self.command(BEGIN) {
            // The server may have come back since that connection was last used.
            Err(Error::Away(_)) if had_session => self.command(BEGIN),
            begun => begun,
        }
        .inspect_err(|_| self.session = None)?;
        self.transaction = Transaction::Open { has_news: false };
        Ok(())
    }

    fn is_in_transaction(&self) -> bool {
        matches!(self.transaction, Transaction::Open { .. })
    }

    fn commit(&mut self) -> Result<()> {
        let sql = match std::mem::take(&mut self.transaction) {
            Transaction::Open { has_news: true } => "NOTIFY brine; COMMIT",
            Transaction::Open { .. } | Transaction::None => "COMMIT",
            Transaction::Failed(error) => {
                self.session = None;
                return Err(error);
            }
        };
        self.command(sql).map_err(|error| {
            self.session = None;
            Error::Unconfirmed(error.to_string().into())
        })
    }

    fn now(&mut self) -> Result<i64> {
        let (sql, mut now) =
            ("SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)", 0);
        self.run(sql, &[], &mut |row| {
            now = row.int(0)?;
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(now)
    }

    fn used_bytes(&mut self) -> Result<Option<u64>> {
        Ok(None)
    }
}

impl Drop for Postgres {
    /// A runtime that waited for its tasks could not be dropped inside another.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Session {
    async fn open(server: &Server) -> Result<Self> {
        let ((client, link), mut task) = (server.connect().await?, JoinSet::new());
        // The client learns of any failure by itself.
        task.spawn(async { drop(link.await) });
        client.batch_execute(&format!("{SETTINGS}; {BEGIN}")).await?;
        if !client
            .query_one("SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'brine')", &[])
            .await?
            .try_get(0)?
        {
            let create =
                "CREATE SCHEMA IF NOT EXISTS brine; CREATE TABLE format AS SELECT 0 AS number";
            client.batch_execute(create).await?;
        }
        let format: i32 = client.query_one("SELECT number FROM format", &[]).await?.try_get(0)?;
        for migration in pending(MIGRATIONS, format.cast_unsigned())? {
            client
                .batch_execute(&format!("{migration}; UPDATE format SET number = number + 1"))
                .await?;
        }
        client.batch_execute("COMMIT").await?;
        Ok(Self { client, statements: HashMap::new(), _link: task })
    }
}

fn note_outage(outage: &mut Option<(Instant, Error)>, error: Option<&Error>) {
    match (&outage, error) {
        (None, Some(error @ Error::Away(_))) => tracing::error!("{error}"),
        (Some(_), None) => tracing::warn!("The cluster's database is back"),
        _ => {}
    }
    *outage = error.map(|error| (Instant::now(), error.clone()));
}

/// Puts `prefix` and a number in the place of each parameter.
fn with_parameters(sql: &str, prefix: &str) -> String {
    let mut pieces = sql.split('?');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for (index, piece) in pieces.enumerate() {
        let has_number = piece.starts_with(|next: char| next.is_ascii_digit());
        let number = if has_number { String::new() } else { (index + 1).to_string() };
        text.extend([prefix, &number, piece]);
    }
    text
}

fn for_arrays(sql: &str, count: usize) -> String {
    let list =
        |prefix| Vec::from_iter((1..=count).map(|number| format!("{prefix}{number}"))).join(", ");
    let joint = match sql.split(' ').next() {
        Some("SELECT") => ",",
        Some("DELETE") => "USING",
        _ => "FROM",
    };
    let rows = format!("{joint} unnest({}) AS given({})", list("$"), list("c"));
    with_parameters(sql, "given.c").replace(EACH, &rows)
}

fn parameter<'a>(cell: &'a Cell) -> Parameter<'a> {
    match cell {
        Cell::Int(number) => (Box::new(*number), Type::INT8),
        Cell::Text(text) => (Box::new(text.as_deref().map(storable)), Type::TEXT),
        Cell::Bytes(bytes) => (Box::new(bytes.as_deref()), Type::BYTEA),
    }
}

fn array<'a>(rows: &'a [Parameters], column: usize) -> Parameter<'a> {
    macro_rules! gather {
        ($kind:path, $convert:expr) => {
            Box::new(Vec::from_iter(rows.iter().map(|row| match &row[column] {
                $kind(Some(value)) => Some($convert(value)),
                _ => None,
            })))
        };
    }
    match rows[0][column] {
        Cell::Int(_) => (gather!(Cell::Int, i64::clone), Type::INT8_ARRAY),
        Cell::Text(_) => (gather!(Cell::Text, storable), Type::TEXT_ARRAY),
        Cell::Bytes(_) => (gather!(Cell::Bytes, <[u8]>::as_ref), Type::BYTEA_ARRAY),
    }
}

/// PostgreSQL's text has no NUL, and a minion must not be able to fail a transaction with one.
fn storable(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text.into() }
}

fn size(cell: &Cell) -> usize {
    if let Cell::Bytes(Some(bytes)) = cell { bytes.len() } else { 8 }
}

fn cell(row: &tokio_postgres::Row, column: usize) -> Result<Cell<'_>> {
    Ok(match *row.columns()[column].type_() {
        Type::BOOL => Cell::Int(row.try_get::<_, Option<bool>>(column)?.map(i64::from)),
        Type::INT4 => Cell::Int(row.try_get::<_, Option<i32>>(column)?.map(i64::from)),
        Type::INT8 => Cell::Int(row.try_get(column)?),
        Type::BYTEA => Cell::Bytes(row.try_get::<_, Option<&[u8]>>(column)?.map(Cow::Borrowed)),
        _ => row.try_get::<_, Option<&str>>(column)?.into(),
    })
}
