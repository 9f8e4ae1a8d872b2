//! Reductions over parcels. An element is undefined where any input's is, and zeros cost nothing.

use std::ops::Range;

use hccl_sched_core::{DataType, ReduceOp, reduce};

use super::content::{Cells, Content, DEFINED, Parcel};

/// Folds equally long `inputs`, in order.
pub(crate) fn reduce_parcels(inputs: &[&Parcel], from: DataType, to: DataType, op: ReduceOp) -> Parcel {
    let (size_in, size_out) = (from.bytes(), to.bytes());
    let mut result = Parcel::default();
    let mut scratch = Vec::new();
    for (elements, content) in layout(inputs, size_in) {
        let bytes = (elements.end - elements.start) * size_out;
        let mut sum = vec![0; if content == Content::Data { bytes as usize } else { 0 }];
        for (index, input) in inputs.iter().enumerate().filter(|_| content == Content::Data) {
            let addend = input.slice(elements.start * size_in..elements.end * size_in, &mut scratch);
            if index == 0 {
                reduce::first(from, to, &mut sum, addend);
            } else {
                reduce::fold(from, to, op, &mut sum, addend);
            }
        }
        result.push(bytes, content, &sum);
    }
    result
}

/// The result's content, by ranges of elements.
fn layout(inputs: &[&Parcel], size: u64) -> Vec<(Range<u64>, Content)> {
    let total = inputs.first().map_or(0, |input| input.len()) / size;
    let mut edges = vec![(total, 0, 0)];
    for (range, content, _) in inputs.iter().flat_map(|input| input.parts()) {
        let (undefined, data) = (i32::from(content == Content::Undefined), i32::from(content == Content::Data));
        edges.extend([(range.start / size, undefined, data), (range.end.div_ceil(size), -undefined, -data)]);
    }
    edges.sort_unstable();
    let (mut ranges, mut at, mut undefined, mut data) = (Vec::new(), 0, 0, 0);
    for (edge, more_undefined, more_data) in edges {
        if edge > at {
            let content = match (undefined, data) {
                (0, 0) => Content::Zero,
                (0, _) => Content::Data,
                _ => Content::Undefined,
            };
            ranges.push((at..edge, content));
        }
        (at, undefined, data) = (edge, undefined + more_undefined, data + more_data);
    }
    ranges
}

/// Applies an atomic store's operand to a few cells.
pub(crate) fn reduce_cells(cells: &mut [u16], operand: &[u16], data_type: DataType, op: ReduceOp) {
    let parcel = |cells: &[u16]| {
        let (bytes, defined): (Vec<u8>, Vec<u8>) =
            cells.iter().map(|&cell| (cell as u8, u8::from(cell & DEFINED != 0))).unzip();
        Parcel::from_local(&bytes, &defined)
    };
    let result: Cells = reduce_parcels(&[&parcel(cells), &parcel(operand)], data_type, data_type, op).cells();
    cells.iter_mut().zip(result).for_each(|(cell, value)| *cell = value);
}
