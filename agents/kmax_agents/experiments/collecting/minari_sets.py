"""A Minari data set, with the labels in `episodes.parquet` in its folder."""

import contextlib
import shutil
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kmax_agents.core.trace import Block, joined
from kmax_agents.experiments.collecting.parquet import table_file
from kmax_agents.experiments.collecting.stream import Piece

_INFO_KEYS = ("played", "list", "outcomes", "played_context", "value", "winner", "repaired", "regret", "total_regret")


def folder_for(dataset_id: str) -> Path:
    """Return where Minari keeps a data set."""
    try:
        import h5py  # noqa: F401
        from minari.dataset.minari_dataset import parse_dataset_id
        from minari.storage import get_dataset_path
    except ImportError as error:
        raise ValueError(
            f'a Minari data set needs the minari extra ({error}). Install it with pip install ".[minari]" in a clone '
            "of kmax-gym"
        ) from None
    try:
        parse_dataset_id(dataset_id)
    except (TypeError, ValueError):
        raise ValueError(
            f"a Minari data set is named by an id such as kmax/thompson-v0, not {dataset_id!r}: it has only letters, "
            "digits, - and _, at least two of them before a slash, and ends with a version"
        ) from None
    if not (folder := get_dataset_path(dataset_id)).is_absolute():
        raise ValueError("Minari cannot write under a relative MINARI_DATASETS_PATH: make that an absolute path")
    return folder


@contextlib.contextmanager
def writing(dataset_id: str, about: Mapping[str, Any], env: Any) -> Iterator[Callable[[Piece], None]]:
    """Yield a function that writes a piece. `env` has no wrappers. A data set that is not finished is removed."""
    if (folder := folder_for(dataset_id)).exists():
        raise ValueError(f"{folder} is there already: delete it, or collect under another id")
    if env.spec is None:
        raise ValueError("a Minari data set needs an env from gym.make, which it can make again")
    env.spec.to_json()  # refuses keywords from which the env could not be recovered
    import minari

    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the author's name and the like
            dataset = minari.create_dataset_from_buffers(
                dataset_id,
                [],
                env,
                algorithm_name=about["agent"],
                description=f"{about['agent']} on {about['setting']}",
            )
        with table_file(folder / "episodes.parquet", about) as add_labels:
            unfinished: list[Block] = []

            def write(piece: Piece) -> None:
                starts, episodes = np.flatnonzero(piece.rounds["round"] == 1).tolist(), []
                for start, stop in zip([0, *starts], [*starts, None], strict=True):
                    unfinished.append({name: rows[start:stop] for name, rows in piece.rounds.items()})
                    if stop is not None:
                        episodes += _episodes(unfinished, env)
                dataset.update_dataset_from_buffer(episodes)
                if piece.episodes:
                    add_labels(piece.episodes)

            yield write
            dataset.update_dataset_from_buffer(_episodes(unfinished, env))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _episodes(blocks: list[Block], env: Any) -> list[Any]:
    """Take the rounds out of `blocks`, and return their episode, if there are any."""
    from minari.data_collector import EpisodeBuffer

    rounds, problem = joined(blocks), env.problem
    blocks.clear()
    if not len(rounds["round"]):
        return []
    last = rounds["round"] == rounds["round"][-1]
    terminations = (rounds["round"] == problem.horizon) & env.simulator.meta
    actions = rounds["list"] if problem.ordered else rounds["played"]
    infos = {
        key: np.insert(rounds[key], 0, -(key in ("winner", "list")), axis=0) for key in _INFO_KEYS if key in rounds
    }
    buffer = EpisodeBuffer(
        seed=int(rounds["seed"][0]),
        observations=np.concatenate([rounds["observation"], rounds["next_observation"][-1:]]),
        actions=np.where(actions < 0, np.maximum(actions[:, :1], 0), actions),  # a short list repeats its first arm
        rewards=rounds["value"],
        terminations=terminations,
        truncations=last & ~terminations,
        infos=infos,
    )
    return [buffer]
