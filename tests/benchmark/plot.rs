//! Time against fleet size as an SVG picture, with both axes logarithmic.

use std::fmt::Write;
use std::time::Duration;

pub fn draw(times: &[(usize, Duration)]) -> String {
    let x = |minions: f64| 90.0 + (minions.log10() - 2.0) * 220.0;
    let y = |milliseconds: f64| 280.0 - (milliseconds.log10() - 1.0) * 80.0;
    let mut body = String::new();
    let mut label = |x: f64, y: f64, anchor: &str, text: String| {
        let _ =
            writeln!(body, r#"<text x="{x:.0}" y="{y:.0}" text-anchor="{anchor}">{text}</text>"#);
    };
    label(310.0, 22.0, "middle", "brine '*' test.ping, to the last stored answer".to_owned());
    let (mut grid, mut line) = (String::new(), String::new());
    for minions in [100.0, 1000.0, 10_000.0] {
        grid += &format!("M{:.0} 40V280", x(minions));
        label(x(minions), 300.0, "middle", format!("{minions} minions"));
    }
    for milliseconds in [10.0, 100.0, 1000.0, 10_000.0] {
        grid += &format!("M90 {:.0}H530", y(milliseconds));
        label(82.0, y(milliseconds) + 4.0, "end", format!("{milliseconds} ms"));
    }
    for (minions, time) in times {
        let (x, y) = (x(*minions as f64), y(time.as_secs_f64() * 1e3));
        line += &format!("{x:.0},{y:.0} ");
        label(x + 6.0, y + 18.0, "start", format!("{} ms", time.as_millis()));
    }
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 600 320" width="600" font-family="sans-serif" font-size="13">
<rect width="600" height="320" fill="white"/>
<path d="{grid}" stroke="#ccc"/>
<polyline points="{line}" fill="none" stroke="#06a" stroke-width="2"/>
{body}</svg>
"##
    )
}
