use itertools::Itertools;

use super::pass::Pass;

/// For each GPU, its passes in the order in which they run. [`check`](crate::check()) says whether they can.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Order {
    pub(crate) by_gpu: Vec<Vec<Pass>>,
}

impl Order {
    /// An order from a list of passes for each GPU.
    pub fn new(by_gpu: impl IntoIterator<Item = impl IntoIterator<Item = Pass>>) -> Self {
        Self { by_gpu: by_gpu.into_iter().map(Vec::from_iter).collect() }
    }

    /// Each GPU's passes.
    pub fn by_gpu(&self) -> &[Vec<Pass>] {
        &self.by_gpu
    }

    /// The file that `torch.distributed.pipelining` loads: a row for each rank, with cells such as `0F0`. Plan the step
    /// [as PyTorch runs it](crate::Step::for_pytorch).
    pub fn to_csv(&self) -> String {
        self.by_gpu.iter().map(|passes| passes.iter().join(",") + "\n").collect()
    }

    /// All passes, GPU by GPU.
    pub(crate) fn passes(&self) -> impl Iterator<Item = &Pass> {
        self.by_gpu.iter().flatten()
    }
}

impl AsRef<Self> for Order {
    fn as_ref(&self) -> &Self {
        self
    }
}
