"""Processes in a gloo group on loopback, which run the functions that a test sends them."""

import datetime
import multiprocessing
import os
import pickle
import traceback

import torch
import torch.distributed as dist


def _serve(rank, size, store, pipe):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    timeout = datetime.timedelta(seconds=60)
    dist.init_process_group("gloo", f"file://{store}", timeout, size, rank)
    while True:
        function, args = pickle.loads(pipe.recv_bytes())
        try:
            answer = function(rank, *args), None
        except Exception:
            answer = None, traceback.format_exc()
        pipe.send_bytes(pickle.dumps(answer))


class Ranks:
    def __init__(self, size, folder):
        # Ranks fork from a server that has imported PyTorch once, and has run nothing.
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["axisfold.torch"])
        self.processes, self.pipes = [], []
        for rank in range(size):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(rank, size, folder / "store", theirs))
            process.start()
            theirs.close()
            self.processes.append(process)
            self.pipes.append(ours)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.join()

    def run(self, function, *args):
        """Each rank's `function(rank, *args)`, or None for a rank that has died."""
        for pipe in self.pipes:
            pipe.send_bytes(pickle.dumps((function, args)))
        # All are read first, so that a failure leaves no answer behind for the next test.
        answers, failures = zip(*map(self._receive, self.pipes), strict=True)
        assert not any(failures), next(filter(None, failures))
        return list(answers)

    @staticmethod
    def _receive(pipe):
        assert pipe.poll(120), "a rank hangs"
        try:
            return pickle.loads(pipe.recv_bytes())
        except EOFError:
            return None, None
