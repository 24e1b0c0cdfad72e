"""One training, from its data to its checkpoint. Every process of the group runs all of it."""

import itertools
import math
import shutil
import time
from collections.abc import Sequence
from contextlib import closing, nullcontext
from statistics import fmean

from tacwright.core.errors import InputError, SetupError
from tacwright.learning.training.batches import BatchPlan
from tacwright.learning.training.encoding import EncodedExample, Encoder, plain_texts
from tacwright.learning.training.folder import OutputFolder
from tacwright.learning.training.job import NothingToLearn, Trained, TrainingJob
from tacwright.learning.training.launch import Stopped, TrainingMonitor
from tacwright.learning.training.log import Log
from tacwright.learning.training.network import to_train
from tacwright.learning.training.objectives import Objective, distinct_rows
from tacwright.learning.training.optimiser import Optimiser
from tacwright.learning.training.passes import Passes
from tacwright.learning.training.processes import ProcessGroup, joined, use_cores
from tacwright.learning.training.snapshots import Snapshots, TrainingState
from tacwright.models.local.device import is_out_of_memory

_SAVED_AT_ONCE = 50_000_000
"""With no more weights than this, an interrupted training takes a last snapshot."""


def fit(job: TrainingJob, folder: OutputFolder, watch: TrainingMonitor) -> Trained:
    with joined() as processes:
        watch = watch if processes.leads else TrainingMonitor(lambda _: None, watch.stop)
        try:
            return _Trainer(job, folder, processes, watch).run()
        except OSError as error:
            raise InputError(f"{job.out}: cannot be written: {error}") from None
        except Exception as error:
            if not is_out_of_memory(error):
                raise
        raise SetupError(
            f"{job.out}: out of memory. It resumes with a smaller micro-batch or with gradient "
            "checkpointing; LoRA and a lower maximum length need less too"
        )


class _Trainer:
    def __init__(
        self,
        job: TrainingJob,
        folder: OutputFolder,
        processes: ProcessGroup,
        watch: TrainingMonitor,
    ) -> None:
        self._job, self._folder, self._processes, self._watch = job, folder, processes, watch
        settings = job.settings
        if next(job.examples(job.data), None) is None:
            raise NothingToLearn("there is no example to train on")
        watch.notify(f"Loading {job.base}" if isinstance(job.base, str) else "Making a tokenizer")
        texts = plain_texts(job.examples(job.data), job.format)
        self._network = to_train(job, texts, processes)
        use_cores(self._network.model.num_parameters())
        encoder = Encoder(self._network, job.format, settings.max_length)
        self._data = data = encoder.encode(job.examples(job.data), watch)
        if data.too_long:
            said = f"over {encoder.longest:,} tokens"
            if not data.items:
                raise NothingToLearn(f"every example has {said}")
            watch.notify(f"Examples of {said} are left out: {data.too_long:,}")
        elif not data.items:
            raise NothingToLearn("every example has the weight 0")
        held_out = job.examples(job.validation) if job.validation else ()
        self._validation = encoder.encode(held_out, watch).items
        self._plan = BatchPlan(data.items, settings)
        passes = Passes(self._network, settings.micro_batch)
        self._objective = Objective(job.kind, passes, processes, watch, settings.beta)
        self._optimiser = Optimiser(self._network.model, settings)
        self._snapshots = Snapshots(folder.unfinished, self._optimiser, processes)

    def run(self) -> Trained:
        job, processes, folder, steps = self._job, self._processes, self._folder, self._plan.steps
        with folder.claimed() if processes.leads else nullcontext():
            processes.meet()
            if job.kind == "dpo":
                rows = distinct_rows([*self._data.items, *self._validation])
                logps = self._snapshots.kept("reference", lambda: self._objective.logps(rows))
                self._objective.reference.update(zip(rows, logps.tolist(), strict=True))
            progress = self._snapshots.restore()
            self._watch.notify(
                f"Training {self._optimiser.size:,} weights on {len(self._data.items):,} examples, "
                f"in {steps:,} steps, on {processes.size} × {processes.device.type}"
                + (f"; resuming after step {len(progress.losses):,}" if progress.losses else "")
            )
            logs = folder.logs if processes.leads else None
            with closing(Log(logs, progress, steps, job.kind, self._watch.notify)) as log:
                self._learn(progress, log)
                trained = self._outcome(progress, self._validate(log))
            whole = self._network.gathered()
            if whole:
                staging = folder.unfinished / "model"
                shutil.rmtree(staging, ignore_errors=True)
                whole.save(staging, job.format)
                folder.finish(staging, trained)
        return trained

    def _learn(self, progress: TrainingState, log: Log) -> None:
        plan, saved = self._plan, time.monotonic()
        log.restart_clock()
        for step, items in itertools.islice(enumerate(plan.batches()), len(progress.losses), None):
            try:
                figures = self._objective.measure(items, learn=True)
            except Stopped:
                if step and self._processes.size == 1 and self._optimiser.size <= _SAVED_AT_ONCE:
                    log.catch_up()
                    self._snapshots.save(progress)
                raise
            rate = plan.rate(step)
            log.step(figures, self._optimiser.step(rate), rate, _tokens(items))
            if step + 1 == plan.steps:
                break
            if self._processes.any(time.monotonic() >= saved + self._job.settings.save_every):
                log.catch_up()
                self._snapshots.save(progress)
                log.restart_clock()
                saved = time.monotonic()
            if self._validation and (step + 1) % plan.epoch_steps == 0:
                self._validate(log)

    def _validate(self, log: Log) -> tuple[float, float] | None:
        log.catch_up()
        if not self._validation:
            return None
        loss, accuracy, _ = self._objective.measure(self._validation, learn=False).tolist()
        log.validation(loss, accuracy)
        log.restart_clock()
        return loss, accuracy

    def _outcome(self, progress: TrainingState, validation: tuple[float, float] | None) -> Trained:
        plan, seen, tokens = self._plan, 0, 0
        for items in plan.batches():
            seen, tokens = seen + len(items), tokens + _tokens(items)
        last = math.ceil(plan.steps / 10)
        return Trained(
            examples=min(seen, len(self._data.items)),
            too_long=self._data.too_long,
            tokens=tokens,
            seconds=progress.seconds,
            loss=fmean(progress.losses[-last:]),
            entropy=None if self._job.kind == "critic" else fmean(progress.entropies[-last:]),
            steps=plan.steps,
            parameters=self._optimiser.size,
            validation_examples=len(self._validation),
            validation_loss=validation[0] if validation else None,
            validation_accuracy=validation[1]
            if validation and self._job.kind != "policy"
            else None,
        )


def _tokens(items: Sequence[EncodedExample]) -> int:
    return sum(len(row.tokens) for item in items for row in item.rows)
