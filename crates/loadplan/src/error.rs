/// Any error of the library, so that `?` works across its modules.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is named after its module")]
pub enum Error {
    #[error(transparent)]
    Input(#[from] crate::InputError),
    #[cfg(feature = "star")]
    #[error(transparent)]
    Star(#[from] crate::star::Error),
    #[cfg(feature = "memory")]
    #[error(transparent)]
    Memory(#[from] crate::memory::Error),
    #[cfg(feature = "fleet")]
    #[error(transparent)]
    Fleet(#[from] crate::fleet::Error),
    #[cfg(feature = "mapreduce")]
    #[error(transparent)]
    MapReduce(#[from] crate::mapreduce::Error),
    #[cfg(feature = "dvfs")]
    #[error(transparent)]
    Dvfs(#[from] crate::dvfs::Error),
    #[cfg(feature = "pipeline")]
    #[error(transparent)]
    Pipeline(#[from] crate::pipeline::Error),
    #[cfg(feature = "perfmodel")]
    #[error(transparent)]
    Perfmodel(#[from] crate::perfmodel::Error),
    #[cfg(any(feature = "lp", feature = "mapreduce", feature = "dvfs"))]
    #[error(transparent)]
    Lp(#[from] crate::lp::Error),
    #[cfg(feature = "dispatch")]
    #[error(transparent)]
    Dispatch(#[from] crate::dispatch::Error),
    #[cfg(feature = "workflow")]
    #[error(transparent)]
    Workflow(#[from] crate::workflow::Error),
    #[cfg(feature = "io")]
    #[error(transparent)]
    Io(#[from] crate::io::Error),
    #[cfg(feature = "plot")]
    #[error(transparent)]
    Plot(#[from] crate::plot::Error),
    #[cfg(feature = "lab")]
    #[error(transparent)]
    Lab(#[from] crate::lab::Error),
    #[cfg(feature = "lab")]
    #[error(transparent)]
    Scheduler(#[from] crate::lab::Failure),
}

loadplan_core::debug_as_message!(Error);
