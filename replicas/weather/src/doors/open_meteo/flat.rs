//! A forecast as a FlatBuffers `WeatherApiResponse`, which is all that Open-Meteo's own clients read.
//!
//! The vendor publishes no Rust crate for its schema, so the three tables are built by slot number.

use flatbuffers::{FlatBufferBuilder, TableFinishedWIPOffset, VOffsetT, WIPOffset};

use super::report::{Forecast, Section};
use super::variables::{Unit, Variable};

const BEST_MATCH: u8 = 1;

type Table = WIPOffset<TableFinishedWIPOffset>;

const fn slot(number: VOffsetT) -> VOffsetT {
    4 + 2 * number
}

/// The message, after its length in four bytes.
pub fn encode(report: &Forecast<'_>, location_id: usize) -> Vec<u8> {
    let mut builder = FlatBufferBuilder::new();
    let mut sections = Vec::new();
    for (names, number) in [(&["current", "current_weather"][..], 9), (&["daily"], 10), (&["hourly"], 11)] {
        let section = names.iter().find_map(|name| report.sections.iter().find(|section| section.name == *name));
        sections.extend(section.map(|section| (number, variables_with_time(&mut builder, section))));
    }
    let (zone, abbreviation) = (builder.create_string(&report.zone), builder.create_string(&report.abbreviation()));
    let start = builder.start_table();
    for (number, value) in
        (0..).zip([report.point.latitude, report.point.longitude, report.elevation, super::GENERATION_MS])
    {
        builder.push_slot_always(slot(number), value as f32);
    }
    builder.push_slot_always(slot(4), location_id as i64);
    builder.push_slot_always(slot(5), BEST_MATCH);
    builder.push_slot_always(slot(6), report.offset.seconds());
    builder.push_slot_always(slot(7), zone);
    builder.push_slot_always(slot(8), abbreviation);
    for (number, section) in sections {
        builder.push_slot_always(slot(number), section);
    }
    let response = builder.end_table(start);
    builder.finish_size_prefixed(response, None);
    builder.finished_data().to_vec()
}

fn variables_with_time(builder: &mut FlatBufferBuilder<'_>, section: &Section<'_>) -> Table {
    let column = |(variable, values): &(&Variable, Vec<f64>)| {
        variable_with_values(builder, variable, values, section.is_current())
    };
    let columns: Vec<Table> = section.columns.iter().map(column).collect();
    let columns = builder.create_vector(&columns);
    let start = builder.start_table();
    builder.push_slot_always(slot(0), section.span.start);
    builder.push_slot_always(slot(1), section.span.end);
    builder.push_slot_always(slot(2), section.step as i32);
    builder.push_slot_always(slot(3), columns);
    builder.end_table(start)
}

fn variable_with_values(
    builder: &mut FlatBufferBuilder<'_>,
    variable: &Variable,
    values: &[f64],
    single: bool,
) -> Table {
    let list = match (single, variable.unit.number == Unit::TIME.number) {
        (true, _) => None,
        (_, false) => {
            Some((3, builder.create_vector_from_iter(values.iter().map(|value| *value as f32)).as_union_value()))
        }
        (_, true) => {
            Some((4, builder.create_vector_from_iter(values.iter().map(|value| *value as i64)).as_union_value()))
        }
    };
    let start = builder.start_table();
    builder.push_slot_always(slot(0), variable.number);
    builder.push_slot_always(slot(1), variable.unit.number);
    match list {
        Some((number, list)) => builder.push_slot_always(slot(number), list),
        None => builder.push_slot_always(slot(2), values.first().copied().unwrap_or(f64::NAN) as f32),
    }
    builder.push_slot_always(slot(5), variable.altitude);
    builder.push_slot_always(slot(6), variable.over as u8);
    builder.end_table(start)
}
