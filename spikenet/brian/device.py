"""The device that `set_device("spikenet")` chooses."""

import pickle
from collections.abc import Sequence
from typing import Any

import numpy as np
from brian2 import Equations, Group, Network, NumpyCodeObject, prefs, second
from brian2.core.namespace import get_local_namespace
from brian2.units.fundamentalunits import fail_for_dimension_mismatch

from .arrays import LOGGER, ArrayStore, values_of
from .clocks import Clocks
from .code import HOST_TEMPLATES, Code
from .program import Program
from .queue import SpikeQueue
from .running import Run, reporter
from .session import Session
from .shortcuts import shorten
from .translation import refuse_foreign_objects, translated

#: The options of `set_device` that are ours, with their names in `Simulation`.
_OPTIONS = {"on": "device", "schedule": "schedule"}


class SpikenetDevice(ArrayStore):
    """Brian makes connections and assigns values on the host. Each run is translated, and runs as a `Simulation`."""

    def __init__(self) -> None:
        super().__init__()
        self.build_options: dict[str, Any] = {}
        self._session: Session | None = None
        #: The seed of the noise, and the situation in which it is still fresh.
        self._noise_seed = 0
        self._unused_noise: Any = None
        self._is_running = False
        self._last_run_time = self._last_run_completed_fraction = 0.0

    @property
    def simulation(self) -> Any:
        """The `Simulation` of the last run, for its `summary()`, or None."""
        return self._session and self._session.simulation

    def _require_idle(self) -> None:
        if self._is_running:
            raise NotImplementedError("a network operation cannot run another network, or release the device")

    def release(self) -> None:
        """Fetches all values, and frees the memory of the OpenCL device."""
        self._require_idle()
        session, self._session = self._session, None
        try:
            if session is not None:
                session.close()
        finally:
            self.stale.clear()

    reinit = release

    def get_random_state(self) -> Any:
        self._unused_noise = None
        return super().get_random_state()

    def _noise_seed_for(self, program: Program) -> int:
        """Noise is counted by step, so a run that just goes on needs no new seed, which would be costly.

        Any other draws one from NumPy's generator, on which Brian's `seed`, `store` and `restore` act.
        """

        def situation(tick: int) -> Any:
            return program.clocks.tick, program.phases.steps, tick, pickle.dumps(np.random.get_state())

        if self._unused_noise != situation(program.clocks.first):
            self._noise_seed = int(np.random.randint(2**62))
        self._unused_noise = situation(program.clocks.last)
        return self._noise_seed

    def code_object_class(self, codeobj_class: Any = None, fallback_pref: str = "") -> Any:
        return NumpyCodeObject

    def spike_queue(self, source_start: int, source_end: int) -> SpikeQueue:
        return SpikeQueue()

    def code_object(
        self,
        owner: Any,
        name: str,
        abstract_code: Any,
        variables: Any,
        template_name: str,
        variable_indices: Any,
        **options: Any,
    ) -> Any:
        def on_host() -> Any:
            return ArrayStore.code_object(
                self, owner, name, abstract_code, variables, template_name, variable_indices, **options
            )

        if template_name.startswith(HOST_TEMPLATES):
            return on_host()
        code = Code(owner, name.removesuffix("_codeobject*"), template_name, variables, variable_indices)
        code.read(
            abstract_code, prefs["core.default_float_dtype"], NumpyCodeObject, options.get("override_conditional_write")
        )
        if template_name == "stateupdate":
            shorten(code)
        code.on_host = on_host if template_name == "statemonitor" else None
        return code

    def prepared(self, network: Any, duration: Any, namespace: Any, keeps_names: bool = False) -> Program | None:
        """Has Brian prepare a network for a run, and translates it. None if it is empty."""
        self._require_idle()
        if duration < 0:
            raise ValueError(f"the duration of a run cannot be negative, but is {duration}")
        objects = network.sorted_objects
        refuse_foreign_objects([each for each in objects if each.active])
        network._clocks = {each.clock for each in objects}
        for clock in network._clocks:
            clock.set_interval(network.t, network.t + duration)
        network.before_run(namespace)
        return translated(objects, Clocks(objects), keeps_names) if objects else None

    def _session_for(self, program: Program) -> Session:
        options = {own: self.build_options[name] for name, own in _OPTIONS.items() if name in self.build_options}
        if self._session is None or self._session.options != options or not self._session.take_over(program):
            self.release()
            self._session = Session(self, program, options)
        return self._session

    def network_run(
        self,
        network: Any,
        duration: Any,
        report: Any = None,
        report_period: Any = 10 * second,
        namespace: Any = None,
        profile: bool | None = None,
        level: int = 0,
    ) -> None:
        for time in (duration, report_period):
            fail_for_dimension_mismatch(time, second, "run takes times, but got {value}", value=time)
        namespace = get_local_namespace(level=level + 2) if namespace is None else namespace
        report, start = reporter(report), network.t_
        if (program := self.prepared(network, duration, namespace)) is None:
            return
        clocks, share = program.clocks, 1.0
        if clocks.last > clocks.first:
            session = self._session_for(program)
            session.begin(self._noise_seed_for(program) if program.is_random else None)
            run = Run(network, session, duration, report, float(report_period), self._maximum_run_time)
            self._run(network, run, clocks)
            if run.is_stopped:
                share = (network.t_ - start) / float(duration)
            else:
                network.t_ = start + float(duration)
            elapsed, spent = run.elapsed, run.spent
        else:
            report(0 * second, 0.0, start * second, duration)
            network.t_, elapsed, spent = start + float(duration), 0.0, {}
        self._last_run_time, self._last_run_completed_fraction = elapsed, share
        _warn_of_invalid_states(network.sorted_objects)
        report(elapsed * second, share, start * second, duration)
        network.after_run()
        wanted = self.build_options.get("profile", False) if profile is None else profile
        network._profiling_info = _profile(program, elapsed, spent) if wanted else None

    def _run(self, network: Any, run: Run, clocks: Clocks) -> None:
        Network._globally_running = self._is_running = True
        try:
            run.to_the_end()
        finally:
            Network._globally_running = self._is_running = False
            network.t_ = clocks.show(run.tick)


def _warn_of_invalid_states(objects: Sequence[Any]) -> None:
    """As Brian does after a run."""
    for group in objects:
        if isinstance(group, Group) and isinstance(equations := getattr(group, "equations", None), Equations):
            for name in equations.diff_eq_names:
                group._check_for_invalid_values(name, values_of(group.variables[name]))


def _profile(program: Program, elapsed: float, spent: dict[str, float]) -> list[tuple[str, Any]]:
    LOGGER.warn(
        "All objects run in one kernel, so the profile only estimates their shares of its time, from their sizes.",
        once=True,
    )
    rest, work = elapsed - sum(spent.values()), sum(program.work.values())
    times = {name: rest * own / work for name, own in program.work.items()} | spent
    return [(name, seconds * second) for name, seconds in times.items()]
