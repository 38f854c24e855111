"""A user's own policy, derived from `Policy` or from a built-in policy."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ivbandit as ivb
from ivbandit import envs, experiments

HOW = "define choose and observe on any class.*subclass a built-in policy"
COPIES = [copy.copy, copy.deepcopy, lambda policy: pickle.loads(pickle.dumps(policy))]


class Plain:
    """It plays the arms in turn. Its attributes have names that `Policy` uses too."""

    def __init__(self):
        self.rounds, self.pending, self._labels = 0, {}, "its own"

    def choose(self, context, actions, **others):
        self.rounds += 1
        self.pending[self.rounds] = arm = self.rounds % len(actions)
        return ivb.Decision(self.rounds, arm, 1.0, np.eye(len(actions))[arm])

    def observe(self, id, reward, taken=None):
        del self.pending[id]


class Direct(ivb.Policy):
    __init__, choose, observe = Plain.__init__, Plain.choose, Plain.observe


class Counting(ivb.Policy):
    """A mixin, which needs a built-in policy after it."""

    calls = 0

    def choose(self, *arguments, **options):
        self.calls += 1
        return super().choose(*arguments, **options)


class Mixed(Counting, ivb.KernelUCB):
    pass


class Contrary(ivb.KernelUCB):
    """It learns the negatives of the rewards."""

    __slots__ = ("sign",)

    def __init__(self):
        super().__init__()
        self.sign, self.seen = -1, []

    def observe(self, id, reward, **options):
        self.seen.append(reward)
        super().observe(id, self.sign * reward, **options)


def taught(policy):
    for reward in (1.0, 2.0, 4.0):
        policy.observe(policy.choose([0.5], np.eye(2)).id, reward)
    return policy


@pytest.mark.parametrize("world", [envs.Crossing(), envs.Pricing(log_rows=20)], ids=repr)
@pytest.mark.parametrize("policy", [Direct(), lambda seed: Direct()], ids=["instance", "factory"])
def test_a_direct_subclass_simulates_as_a_plain_object_does(world, policy):
    found, expected = (ivb.simulate(world, each, 31, 2) for each in (policy, Plain()))
    assert_array_equal(found.regret, expected.regret)
    assert np.isnan(found.error).all()


def test_a_direct_subclass_runs_in_a_stored_experiment(tmp_path):
    rivals = {"direct": Direct(), "plain": Plain()}
    experiment = experiments.Experiment({"w": envs.Crossing()}, rivals, horizon=20, runs=2)
    results = experiments.run(experiment, store=tmp_path / "own.runs")
    assert_array_equal(results["w", "direct"].regret, results["w", "plain"].regret)


@pytest.mark.parametrize("duplicate", COPIES)
def test_a_direct_subclass_is_copied_as_any_object_is(duplicate):
    twin = duplicate(taught(Direct()))
    assert type(twin) is Direct
    assert vars(twin) == {"rounds": 3, "pending": {}, "_labels": "its own"}
    assert "Direct" in repr(twin)


@pytest.mark.parametrize(
    "use",
    [
        ivb.Policy,
        type("Empty", (ivb.Policy,), {}),
        lambda: Counting().choose(None, 2),
        lambda: Counting().observe(0, 1.0),
        lambda: Direct().predict(None, 2),
        lambda: Direct().choose_batch(None, 2, size=1),
        lambda: Direct().save("never.ivb"),
        lambda: Direct().observed,
        lambda: ivb.logs.decide(Direct(), {"x": [1]}, actions=2),
    ],
)
def test_what_needs_a_built_in_policy_says_how_to_get_one(use):
    with pytest.raises(TypeError, match=HOW):
        use()


def test_a_subclass_that_skips_the_constructor_is_told_so():
    class Forgetful(ivb.IVBandit):
        def __init__(self):
            pass

    with pytest.raises(TypeError, match=r"Forgetful.__init__ must first call super\(\).__init__"):
        Forgetful().choose(None, 2)


def test_other_bases_of_a_direct_subclass_take_part():
    class Named:
        def __init__(self, name):
            self.name = name

    class Chooses(ivb.Policy):
        choose = Plain.choose

    class Observes(ivb.Policy):
        def observe(self, id, reward):
            return self.name

    class Both(Chooses, Observes, Named):
        pass

    assert Both("mine").observe(0, 1.0) == "mine"


def test_a_mixin_leaves_a_built_in_policy_whole():
    mixed = taught(Mixed())
    assert (mixed.calls, mixed.observed) == (3, 3)
    assert_array_equal(mixed.predict([0.5], 2), taught(ivb.KernelUCB()).predict([0.5], 2))


def test_simulate_calls_each_override():
    class Stubborn(ivb.Uniform):
        def choose(self, context, actions):
            return super().choose(context, actions, available=[0, 0, 0, 1])

    class Boastful(ivb.KernelUCB):
        def predict(self, context, actions):
            return super().predict(context, actions) + 1000

    assert ivb.simulate(envs.Lottery(), Stubborn(), 50, 1).final_regret == 0
    assert_allclose(ivb.simulate(envs.Lines(), Boastful(), 50, 1).final_error, 1000, rtol=0.01)
    contrary = Contrary()
    worse, usual = (ivb.simulate(envs.Cubic(), p, 100, 2) for p in (contrary, ivb.KernelUCB()))
    assert (worse.final_regret > 2 * usual.final_regret).all()
    assert contrary.seen == []


def test_an_attribute_that_refers_to_the_policy_follows_it_into_a_run():
    class Delegating(ivb.Uniform):
        def __init__(self):
            super().__init__()
            self.decide = super().choose_batch

        def choose(self, context, actions):
            made = self.decide(None, actions, size=1)
            return ivb.Decision(*(part[0] for part in made[:4]))

    assert ivb.simulate(envs.Lottery(), Delegating(), 50, 1).final_regret > 0


@pytest.mark.parametrize("duplicate", COPIES)
def test_a_copy_keeps_the_subclass_its_attributes_and_its_learning(duplicate):
    policy = taught(Contrary())
    twin = duplicate(policy)
    assert (type(twin), twin.sign, twin.seen) == (Contrary, -1, [1, 2, 4])
    assert_allclose(twin.predict([0.5], 2), policy.predict([0.5], 2))
    assert (taught(twin).observed, policy.observed) == (6, 3)


def test_a_file_holds_the_built_in_policy(tmp_path):
    policy = taught(Contrary())
    policy.save(tmp_path / "policy.ivb")
    loaded = ivb.load(tmp_path / "policy.ivb")
    assert type(loaded) is ivb.KernelUCB
    assert_allclose(loaded.predict([0.5], 2), policy.predict([0.5], 2))


@pytest.mark.parametrize("kind", [Direct, Contrary])
def test_a_deployment_refuses_code_that_it_would_not_run(kind, tmp_path):
    with pytest.raises(TypeError, match="one of ivbandit's own policies"):
        ivb.Deployment.create(tmp_path / "live.db", kind())


def test_evaluate_calls_a_choose_of_ones_own():
    class Second(ivb.KernelUCB):
        def choose(self, context, actions):
            return super().choose(context, actions, available=[False, True])

    log = {"arm": [0, 1] * 20, "paid": [0, 1] * 20, "p": [0.5] * 40}
    found = ivb.logs.evaluate(
        log, action="arm", reward="paid", propensity="p", policy=Second(), actions=2
    )
    assert found.ips.estimate == 1


def test_a_table_is_played_through_the_methods_that_were_replaced():
    counting, contrary = Mixed(), Contrary()
    for policy in (counting, contrary):
        made = ivb.logs.decide(policy, {"x": [0.1, 0.2, 0.3]}, context="x", actions=2)
        ivb.logs.observe(policy, {"id": made["id"], "reward": [1.0, 2.0, 3.0]})
    assert (counting.calls, contrary.seen, contrary.observed) == (3, [1, 2, 3], 3)
