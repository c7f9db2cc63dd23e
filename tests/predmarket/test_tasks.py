import threading
from importlib import import_module
from importlib.util import find_spec

import pytest
from celery import Celery
from django.apps import apps
from django.db import OperationalError
from kombu import Queue

from accounts import leases
from accounts.models import Lease
from predmarket.jobs import beat, schedule, successes
from predmarket.jobs.embedded import EmbeddedWorker
from predmarket.jobs.sole_task import SoleTask
from tests.system.deployment import eventually


@pytest.fixture
def app(monkeypatch):
    monkeypatch.setattr(SoleTask, "successes", successes.Successes())
    monkeypatch.setattr(successes, "SHARE_EVERY_SECONDS", 0)
    with Celery(broker="memory://", task_cls=SoleTask, set_as_current=False, fixups=[]) as app:
        app.conf.task_queues = [Queue(name) for name in schedule.QUEUES]
        yield app


def succeeded(name):
    return name in successes.last_successes()


def test_every_task_is_in_exactly_one_queue():
    modules = [import_module(name) for row in apps.get_app_configs() if find_spec(name := f"{row.name}.tasks")]
    modules.append(import_module("predmarket.jobs.tasks"))
    tasks = {value.name for module in modules for value in vars(module).values() if hasattr(value, "apply_async")}
    urgent, background = ({job.task for job in schedule.jobs(queue)} for queue in schedule.QUEUES)
    assert urgent ^ background == tasks


def test_beat_never_lets_a_queue_grow_long(app, monkeypatch):
    monkeypatch.setattr(beat, "LONGEST_QUEUE", 3)
    scheduler = beat.Beat(app)
    assert list(scheduler.schedule) == [job.name for queue in schedule.QUEUES for job in schedule.jobs(queue)]
    for entry in scheduler.schedule.values():
        scheduler.apply_entry(entry, scheduler.producer)
    assert [scheduler.producer.channel.queue_purge(queue) for queue in schedule.QUEUES] == [3, 3]


def test_a_task_is_skipped_while_another_process_has_it(db, app):
    ran = []

    @app.task(shared=False)
    def poll(venue):
        ran.append(venue)

    with leases.lease("poll:kalshi"):
        poll("kalshi"), poll("polymarket")
    assert (ran, succeeded("poll:kalshi"), succeeded("poll:polymarket")) == (["polymarket"], False, True)


def test_a_task_that_fails_is_no_success_and_frees_its_lease(db, app, caplog):
    def fail():
        raise OperationalError("the server closed the connection\nand more")

    app.task(fail, name="tests.fail", shared=False)()
    assert (succeeded("fail"), len(caplog.text.splitlines())) == (False, 1)
    with leases.exclusively("fail") as alone:
        assert alone


def test_a_task_with_nothing_to_do_succeeds_without_a_lease(db, app):
    ran = []

    @app.task(shared=False, has_work=lambda venue: venue == "kalshi")
    def poll(venue):
        ran.append(venue)

    poll("kalshi"), poll("polymarket")
    assert (ran, [row.name for row in Lease.objects.all()]) == (["kalshi"], ["poll:kalshi"])
    assert (succeeded("poll:kalshi"), succeeded("poll:polymarket")) == (True, True)


def test_a_task_that_cannot_ask_for_its_work_is_no_success(db, app):
    def fail():
        raise OperationalError("the server closed the connection")

    app.task(fail, name="tests.blind", shared=False, has_work=fail)()
    assert not succeeded("blind")


def test_in_an_empty_deployment_no_urgent_task_has_work(db):
    for job in schedule.jobs("urgent"):
        module, _, name = job.task.rpartition(".")
        assert not getattr(import_module(module), name).__class__.has_work(*job.args), job.name


def test_each_process_shares_its_successes_in_one_write_and_keeps_the_others(db, clock):
    first, second = successes.Successes(), successes.Successes()
    first.note("both"), first.note("first"), clock.shift(1), second.note("both")
    second.share_if_due(), first.share_if_due()
    first.note("later"), first.share_if_due()
    shared = successes.last_successes()
    assert (sorted(shared), shared["both"] > shared["first"]) == (["both", "first"], True)
    clock.shift(5), first.share_if_due()
    assert succeeded("later")


def test_the_embedded_worker_runs_what_is_due_and_a_job_that_hangs_or_fails_holds_up_no_other(transactional_db, app):
    started, release = [], threading.Event()

    def work(name):
        started.append(name)
        if name == "hangs":
            release.wait(60)
        if name == "fails":
            raise ValueError(name)

    task = app.task(work, name="tests.work", shared=False, has_work=lambda name: name != "idle")
    seconds = {"hangs": 1, "fails": 1, "idle": 1, "often": 1, "seldom": 5}
    jobs = {name: schedule.Job(task.name, (name,), every) for name, every in seconds.items()}
    worker = EmbeddedWorker(dict.fromkeys(jobs.values(), task))
    for second in (0, 0, 1, 2, 7):
        worker.start_due(second)
        for job, running in worker._running.items():
            assert job == jobs["hangs"] or running.result(60) is None
    SoleTask.share_successes()
    assert [name for name in seconds if succeeded(f"work:{name}")] == ["idle", "often", "seldom"]
    release.set(), worker._threads.shutdown()
    assert [started.count(name) for name in seconds] == [1, 4, 0, 4, 2]


def test_long_work_keeps_a_short_lease(transactional_db, monkeypatch):
    monkeypatch.setattr(leases, "RENEW_EVERY_SECONDS", 0.01)
    with leases.exclusively("catalogue"):
        first = Lease.objects.get().expires_at
        assert eventually(lambda: Lease.objects.get().expires_at > first, 30)


def test_work_is_not_doubled_in_one_process_even_if_its_lease_lapses(db, clock):
    with leases.exclusively("catalogue") as first:
        clock.shift(3600)
        with leases.exclusively("catalogue") as second:
            assert (first, second) == (True, False)


@pytest.mark.parametrize("taken_over", [False, True])
def test_work_stops_once_another_process_has_taken_its_lease(db, app, clock, caplog, taken_over):
    done = []

    def work():
        done.append(Lease.objects.count())
        clock.shift(leases.LEASE_SECONDS + 1)
        if taken_over:
            assert leases.HeldLease("work", 60).take()
        done.append(Lease.objects.count())

    app.task(work, name="tests.work", shared=False)()
    assert (len(done), succeeded("work")) == ((1, False) if taken_over else (2, True))
    assert ("taken over" in caplog.text) == taken_over
    with leases.lease("work") as later:
        assert (later is None) == taken_over


def test_a_lease_that_another_has_taken_is_not_renewed(db, clock):
    with leases.lease("work") as first:
        clock.shift(61)
        assert first.renew()
        clock.shift(61)
        with leases.lease("work") as second:
            assert (first.renew(), second.renew()) == (False, True)
