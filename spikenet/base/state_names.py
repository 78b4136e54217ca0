"""The names of all that is stored beside the users' own variables.

Checkpoints hold state by name, so these are part of the file format. Each has a space, which no user's name can.
"""

#: Of a neuron: for how many more steps it is refractory, and whether its threshold held in the last step.
REFRACTORY_STEPS = "steps held"
WAS_OVER_THRESHOLD = "was over threshold"
#: Of a spike source: its place in its list of spikes.
NEXT_SPIKE = "next spike"
#: Of a neuron or source whose spikes clock-driven synapses get without a delay: how many it had in the last step.
SPIKE_COUNT = "spike count"
#: The one variable of a `delay_line_of`.
DELAYED = "delayed value"
#: Among the axons of clock-driven synapses, which go by their pathways' labels: those that share their state.
SHARED_STATE = "shared state"
#: Of plastic synapses: the step up to which the variables of each synapse, axon and target have decayed.
SYNAPSE_CLOCK, AXON_CLOCK, TARGET_CLOCK = "synapse clock", "axon clock", "target clock"
CLOCKS = (SYNAPSE_CLOCK, AXON_CLOCK, TARGET_CLOCK)
#: A constant of plastic synapses: the size of their weights, as these were declared or last set.
LARGEST_WEIGHT = "largest weight"
#: Between a pathway's label and the step at which other delays took the place of these.
UNTIL = " until step "
#: Ends the name of each `conductance_part`.
OF_CONDUCTANCE = " of g"
_SOURCE_TERM = "source term "


def is_saved(name: str) -> bool:
    """Checkpoints leave out the state that is worked out again when they are loaded."""
    return name != NEXT_SPIKE and not name.startswith(_SOURCE_TERM)


def source_term_of(projection: str, number: int) -> str:
    """Of a neuron: a part of a summed term that is the same for all its synapses of one projection."""
    return f"{_SOURCE_TERM}{number} of {projection}"


def compensation_of(variable: str) -> str:
    """What rounding has taken from a slow variable, and Kahan's summation will give back."""
    return f"{variable} carry"


def drive_sum_of(variable: str) -> str:
    """Of a target: the sum of its drive on a variable of its synapses, each step weighted by `drive_decay_of`."""
    return f"{variable} drive sum"


def drive_decay_of(variable: str) -> str:
    """Of a target: the factor by which its synapses' traces have decayed since that sum began."""
    return f"{variable} drive decay"


def drive_taken_of(variable: str) -> str:
    """Of a synapse: that sum as it was when the variable was last brought up to date."""
    return f"{variable} drive taken"


def before_reset(variable: str) -> str:
    """A variable as the threshold saw it, for synapses to read."""
    return f"{variable} before reset"


def had_event(event: str) -> str:
    """1 if a neuron had a custom event in the last step, and otherwise 0."""
    return f"had event {event}"


def at_event(expression: str) -> str:
    """An expression as the events' conditions saw it, to be recorded with them."""
    return f"{expression} at event"


def of_beats(what: str, number: int) -> str:
    """What one of a population's recordings of beats remembers of the present beat."""
    return f"{what} of beats {number}"


def noise_of(source: str) -> str:
    """An Ornstein-Uhlenbeck input in the last step, in standard deviations from its mean."""
    return f"noise of {source}"


def last_substep_of(variables: str) -> str:
    """The length of the last sub-step, from whose middle the gates go on."""
    return f"last sub-step of {variables}"


def conductance_part(number: int) -> str:
    """A part of a junction's conductance that its cells read."""
    return f"part {number}{OF_CONDUCTANCE}"


def last_sum_of(variable: str) -> str:
    """A sum as it was in the last step, for clock-driven synapses to read, or an input for the reset to read."""
    return f"last sum of {variable}"


def leading_part_of(variable: str) -> str:
    """A synapse's float64 variable is read by its neurons as the sum of two float32, this and `rest_of`."""
    return f"leading part of {variable}"


def rest_of(variable: str) -> str:
    return f"rest of {variable}"


def delay_line_of(what: str, projection: str) -> str:
    """The hidden population that delays a pathway's spikes, or a variable of the sources."""
    return f"delays of {what} in {projection}"


def over_step(number: int) -> str:
    """A formula that is constant over dt, as it was when the step began."""
    return f"constant {number} over dt"
