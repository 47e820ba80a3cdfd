"""What test_processes.py has the warm process do. It can only be sent functions that it can import."""

import os
import resource
import shutil
import signal

from faults.harness import TINY, Child, content, few, run, strays

from expertgate import Bank


def cap_files(size, deadly=False):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if deadly else signal.SIG_IGN)


def become_nobody():
    if os.getuid() == 0:
        os.setgroups([])
        os.setgid(65534)
        os.setuid(65534)


def attempt(start, folder, arguments, prepare=None):
    """Run a command on a new copy of `start`. Gives how it ended, the bank's content and its stray files."""
    shutil.rmtree(folder, ignore_errors=True)
    if start:
        shutil.copytree(start, folder)
    return run(arguments, prepare), content(folder), strays(folder)


def crowd(folder, writers, readers):
    children = [Child(write, folder, name) for name in writers] + [Child(read, folder) for _ in range(readers)]
    return [child.wait() for child in children]


def write(bank, name):
    """It ends with one task more, after changing and forgetting others under the readers."""
    bank = bank if isinstance(bank, Bank) else Bank(bank)
    for seed in range(3):
        bank.learn(f"{name} passing", few("digits", seed), encoder=TINY)
        bank.learn(name, few("fabrics", seed), encoder=TINY, replace=seed > 0)
        bank.forget(f"{name} passing", label="7")
        bank.undo(f"{name} passing")
        bank.rename(f"{name} passing", to=f"{name} going")
        bank.forget(f"{name} going")


def read(bank):
    pictures = [few(task)[0][0] for task in ("shapes", "digits", "fabrics")]
    for _ in range(12):
        # With no memory for experts, each is loaded anew for every answer.
        opened = bank if isinstance(bank, Bank) else Bank(bank, memory=0)
        answers = opened.predict(pictures, always=True, threshold=0)
        assert (answers[0].task, answers[0].label) == ("shapes", "circle")
        assert not opened.check().damage


def first_learns(folder, names):
    """They wait for each other, so that all have seen that there is no bank before any makes it."""
    arrived, release = os.pipe(), os.pipe()

    def learn(name):
        def meet(stage, done, total):
            if stage == "fitting":
                os.write(arrived[1], b".")
                os.read(release[0], 1)

        Bank(folder, progress=meet).learn(name, few(name), encoder=TINY)

    children = [Child(learn, name) for name in names]
    os.close(arrived[1])
    for _ in names:
        os.read(arrived[0], 1)
    os.write(release[1], b"." * 100)
    return [child.wait() for child in children]
