//! From the values of rounds to one observation a block, and from those to a mean and its standard error.

/// Neighbouring blocks are still somewhat alike, and a long run would pass that off as precision.
/// So beyond this many, neighbours are joined.
pub const MOST_OBSERVATIONS: usize = 24;
/// Where the quarters of a run differ by more than its blocks would suggest, they set the error.
const STRETCHES: usize = 4;

/// The value of one round, with its block.
#[derive(Clone, Copy)]
pub struct InBlock {
    pub block: u32,
    pub value: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Spread {
    /// The standard error of the mean.
    pub error: f64,
    /// The variance between the observations.
    pub variance: f64,
    /// From 2 to [`MOST_OBSERVATIONS`].
    pub observations: usize,
}

/// The `middle` of each block, in order.
pub fn of_each_block(values: &[InBlock], middle: fn(&mut [f64]) -> Option<f64>) -> Vec<f64> {
    let mut scratch = Vec::new();
    let of_block = |block: &[InBlock]| {
        scratch.clear();
        scratch.extend(block.iter().map(|round| round.value));
        middle(&mut scratch)
    };
    values.chunk_by(|a, b| a.block == b.block).filter_map(of_block).collect()
}

/// The mean without the highest and the lowest fifth, which is at least one value of three. A median would jump between
/// two groups of ratios, as come from two CPUs of different speeds.
pub fn trimmed_mean(values: &mut [f64]) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let cut = if values.len() < 3 { 0 } else { (values.len() / 5).max(1) };
    (!values.is_empty()).then(|| mean(&values[cut..values.len() - cut]))
}

pub fn mean(values: &[f64]) -> f64 {
    // Counting from the first keeps a constant exact.
    let first = values.first().copied().unwrap_or(f64::NAN);
    first + values.iter().map(|value| value - first).sum::<f64>() / values.len() as f64
}

impl Spread {
    /// Of the mean of `blocks`, which are in order of time. `None` for fewer than two.
    pub fn of(blocks: &[f64]) -> Option<Spread> {
        let observations = blocks.len().min(MOST_OBSERVATIONS);
        if observations < 2 {
            return None;
        }
        let centre = mean(blocks);
        let error_squared = |stretches: usize| variance_between(blocks, centre, stretches) / blocks.len() as f64;
        let by_observations = error_squared(observations);
        Some(Spread {
            error: by_observations.max(error_squared(STRETCHES.min(observations))).sqrt(),
            variance: by_observations * observations as f64,
            observations,
        })
    }

    /// With the variance of something that moves all blocks alike, and so never averages away.
    pub fn widened_by(self, variance: f64) -> Spread {
        Spread { error: (self.error.powi(2) + variance).sqrt(), ..self }
    }
}

/// The variance of one block, as it appears from the means of this many stretches of neighbours.
fn variance_between(blocks: &[f64], centre: f64, stretches: usize) -> f64 {
    let start = |stretch: usize| stretch * blocks.len() / stretches;
    let squared_deviation = |stretch: usize| {
        let neighbours = &blocks[start(stretch)..start(stretch + 1)];
        neighbours.iter().map(|value| value - centre).sum::<f64>().powi(2) / neighbours.len() as f64
    };
    (0..stretches).map(squared_deviation).sum::<f64>() / (stretches - 1) as f64
}
