//! `aclnnQuantMatmulAllReduce` in its three versions. The earlier ones are V3 with fewer optional tensors.

use hccl_sched_operator::quant::{Arguments, Group};
use hccl_sched_operator::{Call, Error, Executor, Operand, RunOptions};

use crate::failure::{Failure, Result, code, require, warn};
use crate::group::Communicator;
use crate::handle::Handle;
use crate::memory::{Reading, Span};
use crate::runtime::{Runtime, lock};
use crate::tensor::Tensor;

/// The arguments of the first phase that are no tensors.
pub(crate) struct Attributes<'a> {
    pub(crate) group: Option<&'a [u8]>,
    pub(crate) reduce_op: Option<&'a [u8]>,
    pub(crate) comm_turn: i64,
    pub(crate) stream_mode: i64,
    pub(crate) has_workspace_size: bool,
    pub(crate) has_executor: bool,
}

/// One rank's validated call.
#[derive(Clone)]
pub(crate) struct Matmul {
    executor: Executor,
    communicator: Communicator,
    /// In the order of [`Operand::ALL`].
    inputs: Vec<Option<Tensor>>,
    output: Tensor,
}

impl Matmul {
    /// `inputs` are the first few of [`Operand::ALL`].
    pub(crate) fn plan(inputs: &[Handle], output: Handle, attributes: &Attributes<'_>) -> Result<Self> {
        let mut runtime = lock();
        let mut tensor = |name, handle| (handle != Handle::NULL).then(|| runtime.tensors.get(name, handle).cloned());
        let inputs = inputs.iter().copied().chain(std::iter::repeat(Handle::NULL));
        let inputs =
            Operand::ALL.into_iter().zip(inputs).map(|(operand, at)| tensor(operand.argument(), at).transpose());
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let output = tensor("output", output).transpose()?;
        let communicator = attributes.group.map(|name| runtime.find_rank(name));
        let settings = runtime.config().map_err(|failure| failure.with_code(code::ACLNN_INNER))?.settings;
        // The search for a plan takes a while, and all ranks are at it.
        drop(runtime);

        let mut arguments = Arguments::new(match &communicator {
            None => Group::Null,
            Some(Err(_)) => Group::Unknown,
            Some(Ok(communicator)) => Group::Ranks(communicator.group.devices.len() as u32),
        });
        let desc = |operand: Operand| inputs[operand as usize].as_ref().map(Tensor::desc);
        arguments.x1 = desc(Operand::X1);
        arguments.x2 = desc(Operand::X2);
        arguments.bias = desc(Operand::Bias);
        arguments.x3 = desc(Operand::X3);
        arguments.dequant_scale = desc(Operand::DequantScale);
        arguments.pertoken_scale = desc(Operand::PertokenScale);
        arguments.comm_quant_scale1 = desc(Operand::CommQuantScale1);
        arguments.comm_quant_scale2 = desc(Operand::CommQuantScale2);
        arguments.output = output.as_ref().map(Tensor::desc);
        arguments.reduce_op = attributes.reduce_op;
        arguments.comm_turn = attributes.comm_turn;
        arguments.stream_mode = attributes.stream_mode;
        arguments.has_workspace_size = attributes.has_workspace_size;
        arguments.has_executor = attributes.has_executor;

        let executor = Executor::new(&arguments, &settings).map_err(|error| {
            let detail = match (&error, &communicator) {
                (Error::Invalid(invalid), Some(Err(reason))) if invalid.argument == "group" => format!(": {reason}"),
                (Error::Invalid(invalid), _) if invalid.requirement.contains(&settings.platform.to_string()) => {
                    "; HCCL_SCHED_PLATFORM picks the chip".into()
                }
                _ => String::new(),
            };
            Failure::new(error.status(), format!("{error}{detail}"))
        })?;
        let (Some(Ok(communicator)), Some(output)) = (communicator, output) else {
            unreachable!("validation requires a communicator and an output");
        };
        Ok(Self { executor, communicator, inputs, output })
    }

    pub(super) fn workspace_bytes(&self) -> u64 {
        self.executor.workspace_bytes()
    }

    pub(super) fn bind(self, runtime: &Runtime, device: i32, workspace: Option<Span>) -> Result<Share> {
        let Self { executor, communicator, inputs, output } = self;
        let planned = communicator.device();
        require!(planned == device, code::ACLNN_INNER, "the executor is for device {planned}, the stream for {device}");
        let connected = runtime.is_connected(&communicator.group, communicator.rank);
        require!(connected, code::ACLNN_INNER, "the communicator was destroyed after the first phase");
        let inputs = Operand::ALL.into_iter().zip(inputs).map(|(operand, tensor)| {
            let present = tensor.zip(executor.input_bytes(operand));
            present.map(|(tensor, bytes)| tensor.span(operand.argument(), bytes, &runtime.memory, device)).transpose()
        });
        let inputs = inputs.collect::<Result<_>>()?;
        let output = output.span("output", executor.output_bytes(), &runtime.memory, device)?;
        Ok(Share { executor, communicator, inputs, output, workspace })
    }
}

/// One rank's launched call.
pub(crate) struct Share {
    executor: Executor,
    pub(crate) communicator: Communicator,
    inputs: Vec<Option<Span>>,
    output: Span,
    workspace: Option<Span>,
}

impl Share {
    /// Runs the shares of all ranks, which come in rank order.
    pub(crate) fn run_all(shares: &[Self]) -> Result {
        // The outputs are made apart, since one may share a buffer with an input. A strided one keeps its gaps.
        let mut outputs = shares.iter().map(|share| share.output.snapshot()).collect::<Result<Vec<_>>>()?;
        let reading = Reading::new(shares.iter().flat_map(|share| share.inputs.iter().flatten()));
        let calls = shares.iter().zip(&mut outputs).map(|(share, output)| {
            let input = |operand| share.inputs[operand as usize].as_ref().map_or(&[][..], |span| reading.bytes(span));
            Call::new(&share.executor, input, output)
        });
        let report = hccl_sched_operator::run(calls.collect(), &RunOptions::default());
        let report = report.map_err(|error| Failure::new(code::AICPU_EXCEPTION, error))?;
        drop(reading);
        report.warnings.iter().for_each(|warning| warn(warning));
        for (rank, share) in shares.iter().enumerate() {
            let mut spans = share.inputs.iter().chain([&share.workspace]).flatten().chain([&share.output]);
            let on_rank = |Failure { code, message }| Failure::new(code, format!("on rank {rank}, {message}"));
            spans.try_for_each(Span::check_live).map_err(on_rank)?;
        }
        shares.iter().zip(outputs).for_each(|(share, output)| share.output.write(|to| to.copy_from_slice(&output)));
        Ok(())
    }
}
