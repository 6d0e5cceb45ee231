"""Trains one step in PyTorch in the orders that `plan_pipeline` writes, and compares the gradients.

Usage: python pytorch_pipeline.py path/to/plan_pipeline

It needs PyTorch; a CPU build will do. Each rank is a process on this machine, and they talk by gloo
over loopback. The loader `_load_csv` is private to PyTorch, so a later version may move it.
"""

import importlib
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from typing import Any

MICROBATCHES = 5
WIDTH = 8
TOLERANCE = 1e-12
PATIENCE = timedelta(minutes=10)

# The columns are each stage's GPU, and the times of its forward pass, backward pass and gradients.
STEPS = {
    "plain": ["0,3,6,,", "1,2,5,,", "2,4,7,,"],
    "split": ["0,3,,3,2", "1,2,5,,", "2,4,,4,3"],
    "V-shaped": ["0,3,,3,2", "1,2,,3,2", "1,3,,2,2", "0,4,,4,3"],
}
HEADER = "gpu,forward,backward,input_gradient,weight_gradient,memory_after_forward,memory_limit"


def train(rank: int, order: Path) -> None:
    """Runs one rank's row of the order, and fails unless its gradients are a single process's."""
    # Imported by name, so that the project's type check does not need PyTorch.
    torch: Any = importlib.import_module("torch")
    pipelining: Any = importlib.import_module("torch.distributed.pipelining")
    rows = [row.split(",") for row in order.read_text().splitlines()]
    stages_by_rank = [
        sorted({int(cell.partition("F")[0]) for cell in row if "F" in cell}) for row in rows
    ]
    stage_count = sum(map(len, stages_by_rank))

    def model() -> Any:
        torch.manual_seed(0)
        nn = torch.nn
        return nn.Sequential(
            *(nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh()) for _ in range(stage_count))
        ).double()

    alone, pipelined = model(), model()
    inputs, targets = torch.randn(2, 2 * MICROBATCHES, WIDTH, dtype=torch.float64)
    loss = torch.nn.MSELoss(reduction="sum")
    loss(alone(inputs), targets).backward()

    store = torch.distributed.FileStore(str(order.with_suffix(".store")), len(rows))
    torch.distributed.init_process_group(
        "gloo", store=store, rank=rank, world_size=len(rows), timeout=PATIENCE
    )
    own = stages_by_rank[rank]
    stages = [
        pipelining.PipelineStage(pipelined[index], index, stage_count, torch.device("cpu"))
        for index in own
    ]
    schedule = pipelining.schedules._PipelineScheduleRuntime(
        stages, MICROBATCHES, loss_fn=loss, scale_grads=False
    )
    schedule._load_csv(str(order))
    schedule.step(
        *([inputs] if 0 in own else []), target=targets if stage_count - 1 in own else None
    )
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()

    difference = max(
        float((ours.grad - theirs.grad).abs().max() / theirs.grad.abs().max())
        for index in own
        for ours, theirs in zip(
            pipelined[index].parameters(), alone[index].parameters(), strict=True
        )
    )
    print(f"  rank {rank}, PyTorch {torch.__version__}: gradients differ by {difference:.1e}")
    if not difference <= TOLERANCE:
        sys.exit(f"rank {rank} has the wrong gradients")


def check(planner: Path, name: str, folder: Path) -> None:
    """Plans one of the steps, and runs its order."""
    table, order = folder / "step.csv", folder / "order.csv"
    table.write_text("\n".join([HEADER, *(f"{row},1,4" for row in STEPS[name])]))
    arguments = ["--step", str(table), "--microbatches", str(MICROBATCHES), "--csv", str(order)]
    subprocess.run([planner, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    print(f"{name}:\n{order.read_text()}", end="", flush=True)

    def run_rank(rank: int) -> None:
        subprocess.run(
            [sys.executable, __file__, "--rank", str(rank), str(order)],
            env={**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
            check=True,
            timeout=PATIENCE.total_seconds(),
        )

    ranks = len(order.read_text().splitlines())
    with ThreadPoolExecutor(ranks) as pool:
        list(pool.map(run_rank, range(ranks)))


def main() -> None:
    match sys.argv[1:]:
        case ["--rank", rank, order]:
            train(int(rank), Path(order))
        case [planner]:
            for name in STEPS:
                with tempfile.TemporaryDirectory() as folder:
                    check(Path(planner).resolve(), name, Path(folder))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
