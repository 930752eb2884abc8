//! A line for each subject, over named points.

use plotters::prelude::*;
use std::error::Error;
use std::path::Path;

/// Told apart with any kind of colour blindness. Ours comes first.
const COLOURS: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(230, 159, 0), RGBColor(110, 110, 110), RGBColor(0, 158, 115)];

/// A subject, and its points as a label and a value.
pub type Line<'a> = (&'a str, Vec<(String, f64)>);

pub struct Chart<'a> {
    pub title: &'a str,
    pub x_axis: &'a str,
    pub y_axis: &'a str,
    pub logarithmic: bool,
    /// Each subject's name, and its points, which all subjects share.
    pub lines: Vec<Line<'a>>,
}

impl Chart<'_> {
    pub fn draw(&self, file: &Path) -> Result<(), Box<dyn Error>> {
        let names = &self.lines[0].1;
        let scale = |value: f64| if self.logarithmic { value.log10() } else { value };
        let values = || self.lines.iter().flat_map(|line| &line.1).map(|point| scale(point.1));
        let top = values().reduce(f64::max).ok_or(format!("no points for {}", self.title))?;
        let (y_range, y_labels) = if self.logarithmic {
            let (low, high) = (values().fold(top, f64::min).floor(), top.ceil());
            (low..high, (high - low) as usize + 1)
        } else {
            (0.0..top * 1.3, 8)
        };

        let area = SVGBackend::new(file, (720, 380)).into_drawing_area();
        area.fill(&WHITE)?;
        let mut plot = ChartBuilder::on(&area)
            .caption(self.title, ("sans-serif", 20))
            .margin(12)
            .margin_right(48)
            .x_label_area_size(44)
            .y_label_area_size(64)
            .build_cartesian_2d(0..names.len() - 1, y_range)?;
        let unscale = |value: f64| if self.logarithmic { 10f64.powf(value) } else { value };
        plot.configure_mesh()
            .max_light_lines(1)
            .light_line_style(TRANSPARENT)
            .label_style(("sans-serif", 14))
            .x_labels(names.len())
            .y_labels(y_labels)
            .x_label_formatter(&|&index| names[index].0.clone())
            .y_label_formatter(&|&value| format!("{}", (unscale(value) * 10.0).round() / 10.0))
            .x_desc(self.x_axis)
            .y_desc(self.y_axis)
            .draw()?;
        for ((subject, points), colour) in self.lines.iter().zip(COLOURS) {
            let (points, style) =
                (points.iter().map(|point| scale(point.1)), colour.stroke_width(2));
            plot.draw_series(LineSeries::new(points.enumerate(), style.filled()).point_size(3))?
                .label(*subject)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        plot.configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .label_font(("sans-serif", 14))
            .background_style(WHITE.mix(0.85))
            .draw()?;
        Ok(area.present()?)
    }
}
