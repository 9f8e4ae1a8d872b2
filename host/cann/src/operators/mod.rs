//! The two phases of an operator. The first sees descriptions and makes an executor; the second finds the memory and
//! queues the work.

mod convert;
mod matmul;

pub(crate) use self::convert::{Conversion, nz_elements};
pub(crate) use self::matmul::{Attributes, Matmul, Share};
use crate::failure::{Result, code, require};
use crate::handle::Handle;
use crate::runtime::Runtime;
use crate::stream::Work;

#[derive(Clone)]
pub(crate) enum Operation {
    Matmul(Box<Matmul>),
    Conversion(Conversion),
}

/// An `aclOpExecutor`.
#[derive(Clone)]
pub(crate) struct Planned {
    /// The second phase that it is for.
    pub(crate) function: &'static str,
    pub(crate) operation: Operation,
    pub(crate) repeatable: bool,
}

impl Operation {
    pub(crate) fn workspace_bytes(&self) -> u64 {
        match self {
            Self::Matmul(matmul) => matmul.workspace_bytes(),
            Self::Conversion(conversion) => conversion.workspace_bytes(),
        }
    }
}

impl Runtime {
    /// The second phase. It uses the executor up even if it fails.
    pub(crate) fn launch(
        &mut self,
        function: &'static str,
        (workspace, workspace_bytes): (usize, u64),
        executor: Handle,
        stream: Handle,
    ) -> Result {
        let planned = self.executors.get("executor", executor)?.clone();
        if !planned.repeatable {
            self.executors.live.remove(&executor);
        }
        self.inject(function, None)?;
        require!(planned.function == function, code::ACLNN_INNER, "the executor is for {}", planned.function);
        let (stream, device) = self.usable_stream(stream)?;
        let needed = planned.operation.workspace_bytes();
        let enough = workspace_bytes >= needed;
        require!(enough, code::ACLNN_INNER, "workspaceSize is {workspace_bytes}, but the operator asked for {needed}");
        let workspace = (needed > 0).then(|| self.memory.span("workspace", workspace, 0, needed as usize));
        let workspace = workspace.map(|span| span?.on_device(device)).transpose()?;
        let work = match planned.operation {
            Operation::Matmul(matmul) => Work::Collective(Box::new(matmul.bind(self, device, workspace)?)),
            Operation::Conversion(conversion) => conversion.bind(&self.memory, device, workspace)?,
        };
        self.enqueue(stream, function, work)
    }
}
