//! Draws time per job against `n`: a panel for each workload, and a line for each peer.

use std::path::Path;

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::plan::Grid;
use crate::rounds::Order;

/// Ours is the only strong and warm one. The others are distinct to the colour-blind too.
const COLOURS: [RGBColor; 6] = [
    RGBColor(213, 94, 0),
    RGBColor(70, 100, 150),
    RGBColor(90, 160, 140),
    RGBColor(150, 200, 230),
    RGBColor(190, 170, 205),
    RGBColor(190, 190, 190),
];

fn pen(peer: usize) -> ShapeStyle {
    COLOURS[peer].stroke_width(if peer == 0 { 5 } else { 2 })
}

pub fn draw(path: &Path, grids: &[Grid]) -> anyhow::Result<()> {
    let sheet = SVGBackend::new(path, (1000, 640)).into_drawing_area();
    sheet.fill(&WHITE)?;
    let title = "Nanoseconds per job against n, in completion order (lower is better)";
    let (legend, body) =
        sheet.margin(8, 4, 4, 4).titled(title, ("sans-serif", 22))?.split_vertically(40);

    let label = TextStyle::from(("sans-serif", 17)).pos(Pos::new(HPos::Left, VPos::Center));
    for (peer, score) in grids[0].rows[0].1.iter().enumerate() {
        let x = 40 + 160 * peer as i32;
        legend.draw(&PathElement::new([(x, 20), (x + 24, 20)], pen(peer)))?;
        legend.draw_text(score.name, &label, (x + 30, 20))?;
    }

    for (grid, area) in grids.iter().zip(body.split_evenly((2, 4))) {
        let points =
            Vec::from_iter(grid.rows.iter().filter(|row| row.0.order == Order::Completion));
        let last = points.len() - 1;
        let mut chart = ChartBuilder::on(&area)
            .caption(grid.title, ("sans-serif", 17))
            .margin(8)
            .margin_right(20)
            .x_label_area_size(22)
            .y_label_area_size(46)
            .build_cartesian_2d(0..last, (1.0..20_000.0).log_scale())?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .label_style(("sans-serif", 14))
            .x_label_formatter(&|&point| points[point].0.n.to_string())
            .y_label_formatter(&|nanos| format!("{nanos:.0}"))
            .draw()?;
        for peer in (0..COLOURS.len()).rev() {
            let line = points.iter().map(|(_, scores)| scores[peer].nanos).enumerate();
            chart.draw_series(LineSeries::new(line, pen(peer)))?;
        }
    }
    Ok(sheet.present()?)
}
