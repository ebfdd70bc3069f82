//! Draws step latencies as an SVG picture: for each grammar and machine, a bar from p50 to p99 on a log scale.

use std::fmt::Write;

use crate::commands::bench::Row;

const WIDTH: f64 = 760.0;
const LEFT: f64 = 130.0;
const RIGHT: f64 = WIDTH - 60.0;
const TOP: f64 = 64.0;
const ROW_HEIGHT: f64 = 30.0;
/// The name and colour of each machine.
const SERIES: [(&str, &str); 2] = [("premask", "#0b7a75"), ("reference machine", "#b8541a")];

pub fn latencies(rows: &[Row]) -> String {
    let all = || rows.iter().flat_map(|row| [row.measured.step, row.measured.reference_step]);
    let lowest = all().map(|latency| latency.p50_us).fold(1.0, f64::min).max(0.01).log10().floor() as i32;
    let highest = all().map(|latency| latency.p99_us).fold(10.0, f64::max).log10().ceil() as i32;
    let x = |us: f64| LEFT + (RIGHT - LEFT) * (us.max(0.01).log10() - f64::from(lowest)) / f64::from(highest - lowest);
    let bottom = TOP + ROW_HEIGHT * rows.len() as f64;
    let height = bottom + 30.0;

    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" font-family="sans-serif" font-size="13">"#
    );
    let mut add = |element: String| _ = write!(svg, "\n{element}");
    add(r#"<rect width="100%" height="100%" fill="white"/>"#.into());
    add(format!(
        r#"<text x="{LEFT}" y="22" font-weight="bold">Time for one step: the dot is p50, and the bar runs to p99</text>"#
    ));
    for ((name, colour), left) in SERIES.into_iter().zip([LEFT, LEFT + 100.0]) {
        add(format!(
            r#"<circle cx="{}" cy="40" r="5" fill="{colour}"/><text x="{}" y="44">{name}</text>"#,
            left + 5.0,
            left + 16.0
        ));
    }
    for us in (lowest..=highest).map(|power| 10f64.powi(power)) {
        add(format!(r##"<path d="M{:.1} {TOP}V{bottom}" stroke="#ddd"/>"##, x(us)));
        add(format!(
            r##"<text x="{:.1}" y="{}" text-anchor="middle" fill="#555">{}</text>"##,
            x(us),
            bottom + 18.0,
            duration(us)
        ));
    }
    for (index, Row { grammar, measured }) in rows.iter().enumerate() {
        let y = TOP + ROW_HEIGHT * (index as f64 + 0.5);
        add(format!(r#"<text x="{}" y="{}" text-anchor="end">{}</text>"#, LEFT - 12.0, y + 4.0, escape(grammar)));
        for (latency, (_, colour)) in [measured.step, measured.reference_step].into_iter().zip(SERIES) {
            let (from, to) = (x(latency.p50_us), x(latency.p99_us));
            add(format!(r#"<path d="M{from:.1} {y}H{to:.1}" stroke="{colour}" stroke-width="4" opacity="0.5"/>"#));
            add(format!(r#"<circle cx="{from:.1}" cy="{y}" r="5" fill="{colour}"/>"#));
            add(format!(
                r#"<text x="{:.1}" y="{}" fill="{colour}" font-size="11">{}</text>"#,
                to + 9.0,
                y + 4.0,
                duration(latency.p50_us)
            ));
        }
    }
    svg + "\n</svg>\n"
}

/// A time to two significant digits or more, in the unit that suits it.
fn duration(us: f64) -> String {
    let (value, unit) = if us >= 1000.0 { (us / 1000.0, "ms") } else { (us, "µs") };
    let scale = 10f64.powi((1 - value.max(0.01).log10().floor() as i32).max(0));
    format!("{} {unit}", (value * scale).round() / scale)
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace(char::is_control, " ")
}
