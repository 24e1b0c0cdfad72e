"""Compares the memory that `--dry-run` works out for a training with the measured peak.

    memory.py [--case NAME]... [--scale X]

Each case takes three steps with a Llama from scratch, on examples that are nearly all reply. On a
GPU the peak is that of torch's allocator. On a CPU it is the rise of the process's resident memory,
with the C library set to give back at once what is freed, which needs Linux.
"""

import argparse
import json
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

CASES = {
    "plain": {},
    "long": {"tokens": 2048},
    "large vocabulary": {"vocabulary": 16_000, "tokens": 1024},
    "checkpointing": {"tokens": 2048, "recomputes": True},
    "bfloat16": {"tokens": 2048, "halves": True},
    "two processes": {"processes": 2},
    "two in bfloat16": {"processes": 2, "halves": True, "recomputes": True},
}
_DEFAULTS = {"tokens": 256, "vocabulary": 300, "processes": 1, "recomputes": False, "halves": False}
_HIDDEN, _LAYERS, _ROW = 512, 8, 128


def resident(kind: str) -> int:
    return 1024 * int(re.findall(rf"{kind}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(case: dict, scale: float, folder: Path) -> None:
    """In each process of the training. The last one prints, since the first holds a spare copy."""
    import numpy as np
    import torch
    from transformers import AutoModelForCausalLM

    from tacwright.learning.settings import Scratch, Training
    from tacwright.learning.training import network, passes, scratch, sharding
    from tacwright.learning.training.encoding import EncodedExample, TokenRow
    from tacwright.learning.training.job import TrainingJob
    from tacwright.learning.training.launch import TrainingMonitor
    from tacwright.learning.training.objectives import Objective
    from tacwright.learning.training.optimiser import Optimiser
    from tacwright.learning.training.processes import joined
    from tacwright.models.local.device import Device, choose_device

    if case["halves"]:
        halves = Device(choose_device().kind, torch.bfloat16)
        network.choose_device = passes.choose_device = sharding.choose_device = lambda: halves
    hidden = max(16, round(_HIDDEN * scale / 16) * 16)
    shape = Scratch(vocabulary=case["vocabulary"], hidden=hidden, layers=_LAYERS, heads=8)
    settings = Training(micro_batch=case["tokens"], gradient_checkpointing=case["recomputes"])
    tokens = np.array(random.Random(0).choices(range(256), k=_ROW + 1), np.int32)
    count = case["tokens"] // _ROW * case["processes"]
    items = [EncodedExample((TokenRow(tokens, _ROW, 0),)) for _ in range(count)]
    with joined() as processes:

        def train(base: Scratch | str) -> int:
            job = TrainingJob("policy", folder, None, base, folder, "compact", settings)
            net = network.to_train(job, ["a"], processes)
            through = passes.Passes(net, settings.micro_batch)
            objective = Objective("policy", through, processes, TrainingMonitor(print), 1.0)
            optimiser = Optimiser(net.model, settings)
            for _ in range(3):
                # Two passes, so that the second meets the first one's gradients.
                objective.measure(items, learn=True)
                objective.measure(items, learn=True)
                optimiser.step(1e-4)
            return net.footprint.training(case["tokens"])

        if processes.leads:
            AutoModelForCausalLM.from_config(scratch.new_config(shape, None)).save_pretrained(
                folder
            )
            scratch.new_tokenizer(["a"], shape).save_pretrained(folder)
        train(Scratch(hidden=16, layers=1, heads=8))  # Loads the code that a step runs.
        on_gpu, before = processes.device.type == "cuda", resident("VmRSS")
        Path("/proc/self/clear_refs").write_text("5")
        estimate = train(str(folder))
        peak = torch.cuda.max_memory_allocated() if on_gpu else resident("VmHWM") - before
        if processes.rank == processes.size - 1:
            figures = {"estimate_mib": estimate >> 20, "measured_mib": peak >> 20}
            print(json.dumps({**figures, "ratio": round(estimate / max(peak, 1), 2)}))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--case", action="append", choices=CASES)
    parser.add_argument("--scale", type=float, default=1.0, help="of the model's width")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    for name in options.case or CASES:
        case = _DEFAULTS | CASES[name]
        if options.inside:
            return measure(case, options.scale, options.inside)
        line = [sys.executable]
        if case["processes"] > 1:
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            line += ["-m", "torch.distributed.run", f"--nproc-per-node={case['processes']}"]
            line += ["--master-addr=127.0.0.1", f"--master-port={port}"]
        with tempfile.TemporaryDirectory() as folder:
            line += [__file__, "--case", name, "--scale", str(options.scale), "--inside", folder]
            variables = os.environ | {"MALLOC_MMAP_THRESHOLD_": "16384", "GLOO_SOCKET_IFNAME": "lo"}
            done = subprocess.run(line, env=variables, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)
        print(json.dumps({"case": name, **json.loads(done.stdout.splitlines()[-1])}), flush=True)
    return None


if __name__ == "__main__":
    main()
