"""The one table of failure signatures."""

import re
from enum import IntEnum

from epochwatch.events import xids
from epochwatch.events.reading import Cause


class Strength(IntEnum):
    """Of the errors since the last progress, the strongest is the cause and the rest are echoes."""

    LAUNCHER = 1  # It only reports that a child failed.
    COLLECTIVE = 2  # The other ranks lose their peer.
    SIGNAL = 3  # Clean-up sends signals too.
    EXCEPTION = 4
    MESSENGER = 5  # It carries another error, or follows from one.
    CAUSE = 6
    ROOT = 7  # It also shows up as one of the causes.
    SCHEDULER = 8


class Signature:
    """Any of the lower-case `texts`, on a line that also matches `pattern`, if there is one.

    It counts only as part of an error, unless it stands `alone`. A `final` one holds even if
    progress follows. One that may be `cleanup` after another error counts only if it comes first.
    """

    def __init__(
        self,
        cause: Cause,
        strength: Strength,
        *texts: str,
        pattern: str = "",
        alone: bool = False,
        final: bool = False,
        cleanup: bool = False,
    ) -> None:
        self.cause, self.strength, self.texts = cause, strength, texts
        self.alone, self.final, self.cleanup = alone or final, final, cleanup
        self._pattern = re.compile(pattern, re.VERBOSE)

    def matches(self, lowered: str) -> bool:
        return any(map(lowered.__contains__, self.texts)) and bool(self._pattern.search(lowered))


def _ended_by(cause: Cause, strength: Strength, number: int, name: str) -> Signature:
    """How launchers report a child's signal: `exitcode: -9`, `terminated with signal SIGKILL`."""
    pattern = rf"""(?:exit|return|status)\ ?code \W{{1,6}} (?:(?<=-){number}|{128 + number})\b
        | (?:terminated\ (?:with|by)|exited\ on|died\ with|killed\ by) \ [a-z<.\ ]{{0,20}}
          (?:{number}\b|{name})"""
    texts = ("exitcode", "exit code", "return code", "returncode", "status code", "signal")
    return Signature(cause, strength, *texts, pattern=pattern, alone=True)


def _any_of(numbers: tuple[int, ...]) -> str:
    return f"(?:{'|'.join(map(str, numbers))})"


_C, _S = Cause, Strength
# What a shell's word for a signal follows: nothing, a pid, a job number, or an unfinished bar.
_SHELL = r"(?:^|\d:?\ *|sh:\ |\]\+\ +|[\]\\/|%)])"

# The first match on a line names it.
# fmt: off
SIGNATURES = (
    Signature(_C.TIME_LIMIT, _S.SCHEDULER, "due to time limit", "term_runlimit", "term_cpulimit",
              "job killed: walltime", "exceeded hard wallclock", "this job is timed-out",
              "job has timed out", "timed-out and not checkpointable",
              "exceeded its walltime", "walltime exceeded", "longer than specified deadline",
              "maxruntimeexceeded", "max run time exceeded", final=True),
    Signature(_C.PREEMPTED, _S.SCHEDULER, "due to preemption", "due to node failure",
              "due to job requeue", "term_preempt", "job has been preempted",
              "job was preempted", "instance was preempted", "spot interruption", final=True),
    Signature(_C.HOST_OOM, _S.SCHEDULER, "oom_kill event", "oom-kill event", "term_memlimit",
              "exceeded job memory limit", "exceeded memory limit", "job killed: mem",
              "low on resource: memory", "job killed: vmem", final=True),
    # slurmstepd: error: *** STEP 7.0 ON n1 CANCELLED AT 2026-03-12T14:22:09 ***
    Signature(_C.INTERRUPTED, _S.ROOT, "cancelled at", final=True, cleanup=True,
              pattern=r"\*\ step\ \S+\ on\ \S+\ cancelled\ at\ \S+\ \*\*\*"),
    # slurmstepd: error: *** JOB 70618 ON node1 CANCELLED AT 2026-03-12T14:22:09 ***
    Signature(_C.INTERRUPTED, _S.ROOT, "cancelled at", "term_owner",
              pattern=r"cancelled\ at\ \S+\ \*\*\* | term_owner:", final=True),
    Signature(_C.PREEMPTED, _S.SIGNAL, "received sigterm", final=True),
    Signature(_C.NAN_LOSS, _S.CAUSE, "invalid loss, terminating",
              "gradients at all steps are invalid", final=True),
    # Loss is nan, stopping training        Loss diverged, stop training
    Signature(_C.NAN_LOSS, _S.CAUSE, "stopping", "stop training", "terminating", "exiting",
              "aborting", "signaling trainer", final=True,
              pattern=r"""^(?=.*loss) (?!.*(?:skip|\bif\b|\bwill\b))
                          .*\b(?:nan|inf|infinite|no[nt].finite|diverged|exploded)\b"""),

    Signature(_C.INTERRUPTED, _S.ROOT, "keyboardinterrupt", "keyboard interrupt", "control-c event",
              "got signal: 2", "received 2 death signal", "signals.sigint death signal", alone=True,
              pattern=r"^\W*keyboard|detected|caught|received|due\ to|signal:\ 2\b|death|event"),
    Signature(_C.INTERRUPTED, _S.SIGNAL, "^c", "terminated by signal 2", alone=True,
              pattern=r"(?:\^c|signal\ 2)$"),
    Signature(_C.TOO_MANY_OPEN_FILES, _S.ROOT, "too many open files", "items of ancdata"),
    Signature(_C.SHM_EXHAUSTED, _S.ROOT, "insufficient shared memory", "out of shared memory",
              "unable to write to file </torch_", "unable to allocate shared memory",
              "killed by signal: bus error", "unable to resize file </torch_",
              "creating shared memory segment", "/dev/shm/nccl"),
    Signature(_C.GPU_FAULT, _S.ROOT, "uncorrectable ecc", "uncorrectable nvlink", "gpu is lost",
              "fallen off the bus", "ecc_uncorrectable", "eccuncorrectable", "nvlink_uncorrectable",
              "unable to determine the device handle", "gpu requires reset",
              "hw exception by gpu", "double bit ecc", "uncorrectable remapping",
              "over nvlink or a hardware error", alone=True),
    # NVRM: Xid (PCI:0000:41:00): 119, pid=4121, name=python, Timeout waiting for RPC from GSP
    Signature(_C.GPU_FAULT, _S.ROOT, "nvrm: xid", alone=True,
              pattern=rf"\):\ {_any_of(xids.FAULTS)},"),
    # NVRM: Xid (PCI:0000:41:00): 149, NETIR_INT Fatal XC0 i0 Link 02
    Signature(_C.GPU_FAULT, _S.ROOT, "nvrm: xid", alone=True,
              pattern=rf"\):\ {_any_of(xids.NVLINK)}, .* \ fatal\b"),
    # NVRM: Xid (PCI:0000:41:00): 154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU ...
    Signature(_C.GPU_FAULT, _S.ROOT, "nvrm: xid", alone=True,
              pattern=rf"""\):\ {xids.RECOVERY_CHANGED},
                           .* \ to\ 0x{_any_of(xids.RESET_ACTIONS)}\b"""),
    Signature(_C.HOST_OOM, _S.ROOT, "out of memory: kill", "oomkilled", "running low on memory",
              ": out of memory", pattern=r"kill|low\ on|task\S*\ [\d,-]+:\ out", alone=True),

    Signature(_C.DISK_FULL, _S.CAUSE, "no space left", "disk quota exceeded", "errno 28",
              "filestream.write incomplete", "pytorchstreamwriter failed writing",
              "unable to extend file", "low on resource: ephemeral", "there is not enough space",
              "iostream error", "not enough space on the disk", "disk is full", "storagefull",
              "not enough disk space", "not enough free disk space", "errno = 28",
              "not enough free space",
              pattern=r"^(?!.*inotify)"),
    # OSError: 1048576 requested and 4064 written
    Signature(_C.DISK_FULL, _S.CAUSE, "requested and", pattern=r"\d\ requested\ and\ \d+\ written"),
    # ResourceExhaustedError: model/model-49.tempstate5787
    Signature(_C.DISK_FULL, _S.CAUSE, "resourceexhausted", pattern=r"tempstate|\.ckpt|\.tmp"),
    # It follows any failure in the middle of torch.save.
    Signature(_C.DISK_FULL, _S.MESSENGER, "unexpected pos", "file write failed"),
    Signature(_C.SHM_EXHAUSTED, _S.CAUSE, "unable to open shared memory"),
    Signature(_C.GPU_OOM, _S.CAUSE, "cuda out of memory", "hip out of memory", "xpu out of memory",
              "npu out of memory", "mps backend out of memory", "cuda error: out of memory",
              "cuda_error_out_of_memory", "cudaerrormemoryallocation", "cudamalloc failed",
              "out of memory error on gpu", "_status_alloc_failed",
              "resource_exhausted: out of memory", "ran out of memory in memory space",
              "torch.outofmemoryerror", "cuda.outofmemoryerror", "cuda.memory.outofmemoryerror",
              "dst tensor is not initialized", "hiperroroutofmemory", "rmm::out_of_memory",
              "memory allocation error on worker", "out_of_device_memory"),
    Signature(_C.GPU_OOM, _S.CAUSE, "bad_alloc", pattern=r"thrust|rmm|cuda|out\ of\ memory"),
    Signature(_C.GPU_OOM, _S.CAUSE, "out of memory", pattern=r"cuda|gpu|resource_?exhausted"),
    Signature(_C.GPU_OOM, _S.CAUSE, "oom when allocating", "resource_exhausted",
              pattern=r"^(?!.*allocator\ \w*cpu).*allocat"),
    Signature(_C.HOST_OOM, _S.CAUSE, "defaultcpuallocator", "cannot allocate memory",
              "bad_alloc", "can't allocate memory", "paging file is too small",
              "oom when allocating", "error code: <1455>", "not enough memory"),
    Signature(_C.HOST_OOM, _S.MESSENGER, "memoryerror", pattern=r"\b_?(?:array|arrow)?memoryerror"),
    Signature(_C.GPU_OOM, _S.MESSENGER, "resourceexhaustederror"),
    Signature(_C.NAN_LOSS, _S.CAUSE, "minimum loss scale reached", "loss scale already at minimum",
              "nanlossduringtraining", "diverged with loss = nan", "returned nan values",
              "became infinite or nan", "become infinite or nan", "had nan values",
              "gradients are nan", "is non-finite, so it cannot be clipped", "had inf values",
              "training has diverged", "nan in summary histogram", "loss is inf or nan"),
    # torch.distributions names its invalid values on the next line: tensor([[nan, nan, ...
    Signature(_C.NAN_LOSS, _S.CAUSE, "[nan", pattern=r"^tensor\(\[+nan"),
    # ValueError: NaN loss at step 120
    Signature(_C.NAN_LOSS, _S.CAUSE, "error:", "exception:",
              pattern=r"""^(?=.*(?:loss|grad)) (?>.*?(?:error|exception):)
                          .*(?:\bnans?\b|no[nt].finite|infinite|diverged|exploded)"""),

    Signature(_C.CUDA_ERROR, _S.MESSENGER, "memory access fault by gpu", alone=True),
    Signature(_C.CUDA_ERROR, _S.MESSENGER, "cuda error", "cuda runtime error", "cuda_error_",
              "cudnn error", "cudnn_status_", "cublas_status_", "cusolver_status_", "cufft error",
              "cusparse_status_", "device-side assert", "illegal memory access", "hip error",
              "unspecified launch failure", "cuda failure", "cuda driver error", "cudaerror",
              "== cudasuccess", "valid cudnn algorithm", "gemm launch failed", "miopenstatus",
              "failed to get convolution algorithm", "cudnn launch failure", "triton error [cuda]"),
    Signature(_C.DATALOADER, _S.MESSENGER, "in dataloader worker process", "dataloader worker (pid",
              "dataloader timed out", "pin memory thread exited", "blocking queue is killed",
              "background workers are no longer alive", "encountered in worker",
              "iteratorgetnext", "datalosserror", "workers exit unexpectedly"),
    Signature(_C.COLLECTIVE, _S.COLLECTIVE, "collective operation timeout", "watchdog got stuck",
              "nccl operations have failed or timed out", "heartbeat timeout", "orte has lost",
              "peer process has unexpectedly disconnected", alone=True),
    Signature(_C.COLLECTIVE, _S.COLLECTIVE, "nccl error", "nccl communicator was aborted",
              "ncclsystemerror", "ncclremoteerror", "ncclinternalerror", "ncclunhandled",
              "ncclallreduce", "nccl timeout", "distbackenderror", "distnetworkerror",
              "diststoreerror", "gloo/transport", "gloo::", "horovod has been shut down",
              "horovodinternalerror", "monitoredbarrier", "store based barrier", "socket timeout",
              "rendezvousconnectionerror", "rendezvoustimeouterror", "rendezvousclosederror",
              "connection closed by peer", "nccl watchdog", "process group watchdog",
              "barrier timed out", "in coordination service", "wait timeout after", "nccl failure",
              "collective ops is aborted", "nccl operation", "waiting for clients",
              "== ncclsuccess", "runtimeerror: connection reset", "runtimeerror: broken pipe"),

    # Killed    job.sh: line 4: 4121 Killed  python train.py    srun: error: n1: task 0: Killed
    Signature(_C.KILLED, _S.SIGNAL, "killed", alone=True,
              pattern=rf"{_SHELL}killed(?::\ 9)?(?:\s*$|\s{{2}}|\ +python)"),
    _ended_by(_C.KILLED, _S.SIGNAL, 9, "sigkill"),
    Signature(_C.SEGFAULT, _S.MESSENGER, "segmentation fault", "sigsegv", "segfault encountered",
              "exception: access violation", "exception_access_violation", "(0xc0000005)",
              alone=True,
              pattern=r"^(?!.*(?:handler|may\ |might|avoid|if\ you|potential|possibl))"),
    _ended_by(_C.SEGFAULT, _S.SIGNAL, 11, "sigsegv"),
    Signature(_C.PREEMPTED, _S.SIGNAL, "got signal: 1", "death signal", "sigterm received",
              "caught sigterm", "terminated by signal 15", "*** sigterm", "`termination signal`",
              alone=True),
    # The first rank to fail got a SIGTERM. The others get theirs from the launcher's clean-up.
    Signature(_C.PREEMPTED, _S.SIGNAL, "failed (exitcode", "return code", "signal", alone=True,
              pattern=r"(?:failed\ \(exitcode:|return\ code\ =)\ -15|with\ [a-z<.\ ]+sigterm"),
    Signature(_C.PREEMPTED, _S.LAUNCHER, "terminated", alone=True,
              pattern=rf"{_SHELL}terminated(?::\ 15)?(?:\s*$|\s{{2}})"),

    # F0312 14:22:09.301 env.cc:74] Check failed: ret == 0
    Signature(_C.EXCEPTION, _S.EXCEPTION, "check failed:", "what():", "fatal python error",
              "error executing job with overrides", "[fatal]", alone=True),
    Signature(_C.EXCEPTION, _S.LAUNCHER, "childfailederror", "processexitedexception",
              "terminate called", "(core dumped)", "calledprocesserror", "the job has been aborted",
              "processraisedexception", "mpi_abort was invoked", alone=True),
    # Training failed: no such file        ERROR:root:Failed to run the training: busy
    Signature(_C.EXCEPTION, _S.LAUNCHER, "failed", "crashed", "aborted", "error", "exception",
              alone=True,
              pattern=r"""(?:^\W*|error\W+) training\ (?:\w+\ )?(?:failed|crashed|aborted)\b
                | ^aborted$
                | \b(?:error|exception)\ (?:occurred\ )?(?:during|while)\ training
                | \berror\W.{0,40}failed\ to\ (?:\w+\ ){0,2}train(?:ing)?\b"""),
    Signature(_C.EXCEPTION, _S.LAUNCHER, "failed (exitcode", "exits with return code",
              "exited with exit code", "exited with non-zero status", alone=True,
              pattern=r"(?:code|status)\W{1,4}[1-9]"),
)
# fmt: on

# A line that holds none of these is no part of an error, unless it follows a traceback's header.
ALARMS = (
    *(text for signature in SIGNATURES for text in signature.texts),
    *("traceback", "exit status", "error", "exception"),
)
