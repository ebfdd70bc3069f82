//! What commands print: a report for people or as JSON, errors, and progress.

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use premask::Progress;
use serde::Serialize;

use crate::limit_flags;

#[derive(clap::Args)]
pub struct Format {
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
}

impl Format {
    /// Prints `data` as JSON, or else `text`.
    pub fn print(&self, data: &impl Serialize, text: impl Display) -> io::Result<()> {
        if self.json { print(serde_json::to_string_pretty(data)? + "\n") } else { print(format!("{text}\n")) }
    }
}

pub fn print(bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes.as_ref())?;
    out.flush()
}

pub fn error(error: &anyhow::Error) {
    let message = format!("{error:#}");
    let hint = limit_flags::named_in(&message).map(|flag| format!("\nhint: {flag} raises this limit"));
    _ = writeln!(io::stderr(), "error: {message}{}", hint.unwrap_or_default());
}

pub fn warning(message: impl Display) {
    _ = writeln!(io::stderr(), "warning: {message}");
}

/// A size in the unit that suits it.
pub fn bytes(count: usize) -> String {
    match count {
        ..10_000 => format!("{count} B"),
        10_000..10_000_000 => format!("{} KB", count / 1000),
        _ => format!("{} MB", count / 1_000_000),
    }
}

/// Lays out rows in columns, the first to the left and the others to the right.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = [header.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let lines = rows.iter().map(|row| {
        let rest = row.iter().zip(widths).skip(1).map(|(cell, width)| format!("  {cell:>width$}"));
        format!("{:<width$}{}", row[0], rest.collect::<String>(), width = widths[0])
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Shows on a terminal that work is going on, until it is dropped.
pub struct Spinner(ProgressBar);

impl Spinner {
    pub fn new(task: String) -> Self {
        let style = ProgressStyle::with_template("{spinner} {prefix} {msg} {elapsed}").expect("the template is valid");
        let bar = ProgressBar::new_spinner().with_style(style).with_prefix(task);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    pub fn show(&self, Progress { done, known }: Progress) -> ControlFlow<()> {
        if !self.0.is_hidden() {
            self.0.set_message(format!("{done} of {known} walks"));
        }
        ControlFlow::Continue(())
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
