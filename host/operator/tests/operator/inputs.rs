//! Seeded inputs for the operator, and the way from them to its output.

use std::collections::BTreeMap;
use std::path::Path;

use hccl_sched_operator::quant::numerics::{narrow, pack_scale};
use hccl_sched_operator::quant::{OutputType, Plan};
use hccl_sched_operator::{Error, Job, Output, Platform, Report, RunOptions, Settings, Sum};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

/// SplitMix64, written out because the recorded digests depend on every bit of it.
pub(crate) struct Rng(pub(crate) u64);

impl Rng {
    pub(crate) fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ z >> 31
    }

    pub(crate) fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn coin(&mut self) -> bool {
        self.below(2) == 1
    }

    fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * (self.next() >> 40) as f32 / (1 << 24) as f32
    }

    /// Any plan for `m` rows, with up to 16 tiles.
    pub(crate) fn plan(&mut self, m: usize) -> Plan {
        loop {
            let (count, tail_count) = (1 + self.below(m.min(16)), self.below(16));
            let rows = 1 + self.below(m / count);
            let tail_rows = (m - count * rows).checked_div(tail_count).unwrap_or(0);
            match Plan::new(count as u32, rows as u32, tail_count as u32, tail_rows as u32) {
                Ok(plan) if plan.rows() == m as u64 => return plan,
                _ => {}
            }
        }
    }
}

#[derive(Clone)]
pub(crate) struct Tensor {
    pub(crate) dtype: Dtype,
    pub(crate) shape: Vec<usize>,
    pub(crate) bytes: Vec<u8>,
}

impl Tensor {
    pub(crate) fn filled<const N: usize>(dtype: Dtype, shape: &[usize], mut element: impl FnMut() -> [u8; N]) -> Self {
        let bytes = (0..shape.iter().product()).flat_map(|_| element()).collect();
        Self { dtype, shape: shape.to_vec(), bytes }
    }

    pub(crate) fn halves(ty: OutputType, shape: &[usize], mut value: impl FnMut() -> f32) -> Self {
        let dtype = if ty == OutputType::Bf16 { Dtype::BF16 } else { Dtype::F16 };
        Self::filled(dtype, shape, || narrow(ty, value()).to_le_bytes())
    }
}

/// What one rank's file holds.
pub(crate) type Tensors = BTreeMap<&'static str, Tensor>;

/// One use of the operator.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Case {
    pub(crate) seed: u64,
    pub(crate) case: u8,
    pub(crate) ty: OutputType,
    pub(crate) ranks: usize,
    pub(crate) platform: Platform,
    pub(crate) sum: Sum,
    /// All rows; a 3-D x1 has a divisor of them as its batch.
    pub(crate) m: usize,
    pub(crate) k: usize,
    pub(crate) n: usize,
    /// Whether some scales are zero, negative, subnormal, huge or infinite, and some biases wrap.
    pub(crate) extreme: bool,
}

impl Case {
    /// Every 42 seeds go through all cases, types and numbers of ranks. The rest is drawn.
    pub(crate) fn new(seed: u64) -> Self {
        let mut rng = Rng(!seed);
        let (case, ranks) = (1 + (seed % 3) as u8, 1 << (seed / 6 % 7));
        let platform = if ranks > 8 || rng.coin() { Platform::Ascend950 } else { Platform::A2 };
        let mut sizes =
            [rng.pick(&[1, 2, 7, 9, 16, 30, 33, 63]), rng.pick(&[1, 3, 4, 17, 66]), rng.pick(&[1, 5, 31, 32, 33, 47])];
        if ranks <= 8 {
            let axis = rng.below(3);
            sizes[axis] += [rng.pick(&[0, 256, 520]), rng.pick(&[0, 255, 1024]), rng.pick(&[0, 96, 600])][axis];
        }
        Self {
            seed,
            case,
            ty: [OutputType::Float16, OutputType::Bf16][(seed / 3 % 2) as usize],
            ranks,
            platform,
            sum: if platform == Platform::Ascend950 && case != 3 && rng.coin() { Sum::Float32 } else { Sum::RankOrder },
            m: sizes[0],
            k: sizes[1],
            n: sizes[2],
            extreme: rng.below(4) == 0,
        }
    }

    /// FLOAT16 on A2, with ordinary values.
    pub(crate) fn plain(case: u8, ranks: usize, [m, k, n]: [usize; 3]) -> Self {
        let (ty, platform, sum) = (OutputType::Float16, Platform::A2, Sum::RankOrder);
        Self { seed: 0, case, ty, ranks, platform, sum, m, k, n, extreme: false }
    }

    pub(crate) fn settings(&self) -> Settings {
        let mut settings = Settings::new(self.platform);
        settings.sum = self.sum;
        settings
    }

    fn scale(&self, rng: &mut Rng, unit: f32) -> f32 {
        let odd = [0.0, -0.0, -1.0, 1e-6, 1e-38, 1e-42, 3e4, 1e38, f32::INFINITY];
        unit * rng.between(0.5, 1.5) * if self.extreme && rng.below(6) == 0 { rng.pick(&odd) } else { 1.0 }
    }

    /// Partial results are of about unit size, and a few of case 3's saturate.
    pub(crate) fn inputs(&self) -> Vec<Tensors> {
        let Self { case, ty, ranks, m, k, n, extreme, .. } = *self;
        let rng = &mut Rng(self.seed);
        let rows = match [2, 3, 7].into_iter().find(|batch| m % batch == 0) {
            Some(batch) if rng.coin() => vec![batch, m / batch],
            _ => vec![m],
        };
        let with_columns = |columns| [&rows[..], &[columns]].concat();
        let per_column: [&[usize]; 2] = [&[n], &[1, n]];
        let scale_shape = rng.pick(&[&[1][..], per_column[0], per_column[1]]);
        let pertoken = case == 2 || (case == 3 && rng.coin());
        // Of 2, every rank has the tensor; of 1, only the last.
        let (bias, x3) = (rng.below(3), rng.below(3));
        let spread = 5461.0 * (k as f32).sqrt();

        let mut shared = Tensors::new();
        if case == 3 {
            let shape = rng.pick(&per_column);
            for (name, rms) in [("comm_quant_scale1", 1.0), ("comm_quant_scale2", (ranks as f32).sqrt())] {
                shared.insert(name, Tensor::halves(ty, shape, || self.scale(rng, rms / 40.0)));
            }
        }
        let of_rank = |rank| {
            let mut tensors = shared.clone();
            let given = |choice| choice == 2 || (choice == 1 && rank + 1 == ranks);
            tensors.insert("x1", Tensor::filled(Dtype::I8, &with_columns(k), || [rng.next() as u8]));
            tensors.insert("x2", Tensor::filled(Dtype::I8, &[k, n], || [rng.next() as u8]));
            let mut scale = || self.scale(rng, 1.0 / spread);
            let scales = match (ty, pertoken) {
                (OutputType::Bf16, _) => Tensor::halves(ty, scale_shape, scale),
                (_, true) => Tensor::filled(Dtype::F32, scale_shape, || scale().to_le_bytes()),
                (_, false) => Tensor::filled(Dtype::U64, scale_shape, || pack_scale(scale()).to_le_bytes()),
            };
            tensors.insert("dequant_scale", scales);
            if pertoken {
                let scales = Tensor::filled(Dtype::F32, &[m], || self.scale(rng, 1.0).to_le_bytes());
                tensors.insert("pertoken_scale", scales);
            }
            if given(bias) {
                let limit = |rng: &mut Rng| if extreme && rng.below(8) == 0 { 1e12 } else { spread };
                let mut bias = || (rng.between(-0.5, 0.5) * limit(rng)) as i32;
                tensors.insert("bias", Tensor::filled(Dtype::I32, &[n], || bias().to_le_bytes()));
            }
            if given(x3) {
                tensors.insert("x3", Tensor::halves(ty, &with_columns(n), || rng.between(-1.0, 1.0)));
            }
            tensors
        };
        (0..ranks).map(of_rank).collect()
    }
}

pub(crate) fn save_file(path: &Path, tensors: &Tensors, metadata: &[(&str, String)]) {
    let views = tensors.iter().map(|(name, t)| (name, TensorView::new(t.dtype, t.shape.clone(), &t.bytes).unwrap()));
    let metadata = metadata.iter().map(|(key, value)| (key.to_string(), value.clone())).collect();
    std::fs::write(path, safetensors::serialize(views, Some(metadata)).unwrap()).unwrap();
}

pub(crate) fn save(folder: &Path, ranks: &[Tensors], metadata: &[(&str, String)]) {
    std::fs::create_dir_all(folder).unwrap();
    for (rank, tensors) in ranks.iter().enumerate() {
        save_file(&folder.join(format!("rank{rank}.safetensors")), tensors, metadata);
    }
}

/// Runs the operator by way of a temporary folder.
pub(crate) fn run(ranks: &[Tensors], settings: &Settings, options: &RunOptions<'_>) -> Result<(Output, Report), Error> {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), ranks, &[]);
    Job::read(folder.path(), settings, None)?.run(options)
}

/// The bits of the output.
pub(crate) fn output(ranks: &[Tensors], settings: &Settings) -> Vec<u16> {
    let (output, _) = run(ranks, settings, &RunOptions::default()).unwrap();
    output.bytes().as_chunks().0.iter().copied().map(u16::from_le_bytes).collect()
}
