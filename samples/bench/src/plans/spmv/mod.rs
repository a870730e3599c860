//! A sparse matrix in CSR form times a vector. A row has up to 32 entries, near the diagonal. It
//! gets one item or lane on a CPU, and eight on a GPU.

use tercet::view::Segments;

use super::prelude::*;

const TEAM: usize = 8;
/// The columns that a row's entries are spread over.
const BAND: usize = 8192;
/// The rows in one of rayon's tasks.
const RUN: usize = 256;

pub const PLAN: Plan = Plan {
    name: "spmv",
    entry: "run_spmv",
    unit: Unit::Rate("G entries/s"),
    mode: FloatMode::Contract,
    sizes: Sizes {
        quick: 2 * RUN,
        cpu: 1 << 19,
        gpu: 1 << 23,
    },
    sources: sources!(),
    problem,
    tercet,
    rayon: |inputs, y, _| {
        let [starts, columns] = [0, 1].map(|at| inputs[at].get::<u32>());
        let [values, x] = [2, 3].map(|at| inputs[at].get::<f32>());
        let runs = y.get_mut::<f32>().par_chunks_mut(RUN).enumerate();
        runs.for_each(|(run, y)| {
            widest!(
                for (y, ends) in y.iter_mut().zip(starts[run * RUN..].windows(2)) {
                    let (first, end, mut sum) = (ends[0] as usize, ends[1] as usize, 0.0);
                    for (value, &column) in values[first..end].iter().zip(&columns[first..end]) {
                        sum = value.mul_add(x[column as usize], sum);
                    }
                    *y = sum;
                }
            )
        });
    },
};

fn tercet(problem: &Problem) -> Prepared {
    let [starts, columns] = [0, 1].map(|at| problem.inputs[at].buffer::<u32>());
    let [values, x] = [2, 3].map(|at| problem.inputs[at].buffer());
    if problem.style == Style::Gpu {
        return offload(problem, move |queue, y| {
            spmv::launch(
                queue,
                x.len(),
                &starts,
                &columns,
                &values,
                &x,
                y.per_sub_group_mut(),
            )
        });
    }
    let rows = Segments::new(starts)?;
    offload(problem, move |queue, y| {
        row::launch(
            queue,
            x.len(),
            columns.segments(&rows),
            values.segments(&rows),
            &x,
            y.each_mut(),
        )
    })
}

#[kernel(contract)]
fn row(columns: &[u32], values: &[f32], x: &[f32], y: &mut f32) {
    let mut sum = 0.0;
    for (value, &column) in values.iter().zip(columns) {
        sum += value * x[column as usize];
    }
    *y = sum;
}

#[kernel(sub_group = TEAM, contract)]
fn spmv(
    #[index] row: &mut SubGroup,
    starts: &[u32],
    columns: &[u32],
    values: &[f32],
    x: &[f32],
    y: Option<&mut f32>,
) {
    let mut own = 0.0;
    for at in (starts[row.id()] as usize + row.lane()..starts[row.id() + 1] as usize).step_by(TEAM)
    {
        own += values[at] * x[columns[at] as usize];
    }
    let sum = row.reduce(own, |a, b| a + b);
    if let Some(y) = y {
        *y = sum;
    }
}

fn problem(n: usize, style: Style) -> Problem {
    let (mut starts, mut columns) = (vec![0], Vec::new());
    for row in 0..n {
        let first = columns.len();
        let entries = first..first + noise::bits(0, row) as usize % 33;
        columns.extend(entries.map(|at| ((row + noise::bits(1, at) as usize % BAND) % n) as u32));
        columns[first..].sort_unstable();
        starts.push(columns.len() as u32);
    }
    let (value, x) = (|at| noise::digit(2, at), |column| noise::digit(3, column));
    Problem {
        n,
        style,
        inputs: vec![
            Array::from_slice(&starts),
            Array::from_slice(&columns),
            Array::from_fn(columns.len(), value),
            Array::from_fn(n, x),
        ],
        scratch_bytes: 0,
        expected: Array::from_fn(n, |row| {
            let entries = starts[row] as usize..starts[row + 1] as usize;
            entries.fold(0.0f32, |sum, at| sum + value(at) * x(columns[at] as usize))
        }),
        tolerance: None,
        work: columns.len() as f64,
        passes: vec![match style {
            Style::Cpu => Pass::linear("run_row", n),
            Style::Gpu => Pass::grouped("run_spmv", [TEAM * n, 1, 1], [256, 1, 1]),
        }],
    }
}
