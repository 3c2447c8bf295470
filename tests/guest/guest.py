"""A QEMU guest with Soft-RoCE. It has no network device, and cannot write to this machine's files
outside one folder. See ../README.md."""
import itertools
import shutil
import subprocess
from pathlib import Path

from process import wait_until

HERE = Path(__file__).resolve().parent
IMAGES = HERE.parent.parent / "build-guest"
DEADLINE = 300  # seconds; emulation on a busy machine is slow, and only a hang reaches it


class Script:
    """A shell script in the guest. Its output and its status come back as files."""

    def __init__(self, guest: "Guest", stem: Path, text: str) -> None:
        self.guest = guest
        self.stem = stem
        self.text = text

    def read(self, suffix: str) -> str:
        file = self.stem.with_suffix(suffix)
        return file.read_text(errors="replace") if file.exists() else ""

    def poll(self) -> int | None:
        self.guest.check_alive()
        status = self.read(".status")
        return int(status) if status.endswith("\n") else None

    def wait(self, timeout: float = DEADLINE) -> int:
        wait_until(lambda: self.poll() is not None, f"the end of: {self.text}", timeout)
        return int(self.read(".status"))


class Guest:
    """Its scripts start in `shared`, and find a copy of the `prefix`'s programs in /run/prefix/bin."""

    def __init__(self, shared: Path, prefix: Path) -> None:
        if not (IMAGES / "initramfs").exists():
            raise RuntimeError(f"the guest has no kernel yet: run {HERE / 'prepare'}")
        self.shared = shared
        self._numbers = itertools.count()
        shutil.copytree(HERE / "bin", shared / "bin")
        shutil.copytree(prefix / "bin", shared / "prefix/bin", symlinks=True)
        share = "local,security_model=none,multidevs=remap"
        options = {
            "-accel": ["tcg"],
            "-cpu": ["max"],
            "-smp": ["2"],
            "-m": ["3G"],
            "-nic": ["none"],
            "-display": ["none"],
            "-kernel": [f"{IMAGES}/kernel"],
            "-initrd": [f"{IMAGES}/initramfs"],
            "-append": ["console=ttyS0 quiet panic=-1 mitigations=off no_timer_check"],
            "-serial": [f"file:{shared}/console"],
            "-chardev": ["stdio,id=control"],
            "-device": ["virtio-serial", "virtserialport,chardev=control"],
            "-virtfs": [
                f"{share},mount_tag=host,path=/,readonly=on",
                f"{share},mount_tag=shared,path={shared}",
            ],
        }
        argv = ["setpriv", "--pdeathsig=KILL", "qemu-system-x86_64", "-nodefaults", "-no-reboot"]
        argv += [word for name in options for value in options[name] for word in (name, value)]
        self._qemu = subprocess.Popen(argv, stdin=subprocess.PIPE, bufsize=0)

    def close(self) -> None:
        self._qemu.kill()
        self._qemu.communicate()

    def check_alive(self) -> None:
        if self._qemu.poll() is not None:
            console = self.shared / "console"
            last_words = console.read_text(errors="replace")[-4000:] if console.exists() else ""
            raise RuntimeError(f"the guest has ended:\n{last_words}")

    def start(self, text: str) -> Script:
        stem = self.shared / f"script-{next(self._numbers)}"
        stem.with_suffix(".sh").write_text(text)
        assert self._qemu.stdin
        self._qemu.stdin.write(f"{stem.name}\n".encode())
        return Script(self, stem, text)

    def sh(self, text: str) -> str:
        """Runs a script, which must succeed, and returns its output."""
        script = self.start(text)
        if status := script.wait():
            raise RuntimeError(
                f"{text}: status {status}\n{script.read('.out')}{script.read('.err')}"
            )
        return script.read(".out")
