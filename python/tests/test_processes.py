"""Threads, pickles, other processes and other libraries."""

import multiprocessing
import os
import pickle
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import PATIENCE, PHOTO, colours, run_python, write_cfg

import dusknet


def test_a_pickle_needs_no_files(model, cfg, photos):
    model.train(photos, mean=0.5, width=12)
    pickled = pickle.dumps(model)
    shutil.rmtree("backup")
    os.remove(cfg)
    copy = pickle.loads(pickled)
    assert (copy.names, copy.input_shape) == (("blue", "green", "red"), (3, 8, 12))
    assert copy.predict(PHOTO) == model.predict(PHOTO)
    with pytest.raises(dusknet.Error, match="damaged"):
        pickle.loads(pickled.replace(b"green", b"greet"))


def test_threads_may_share_a_model(model):
    images = list(colours(200)[0])
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.predict, images)) == [model.predict(image) for image in images]


def test_a_call_releases_the_gil(cfg):
    # The call cannot end until this thread has run, and written the image.
    script = f"""
        import os, shutil, threading, dusknet
        os.mkfifo("pipe")
        reader = threading.Thread(target=lambda: print(len(dusknet.load("small.cfg").predict("pipe"))))
        reader.start()
        with open("pipe", "wb") as pipe, open({PHOTO!r}, "rb") as photo:
            shutil.copyfileobj(photo, pipe)
        """
    assert run_python(script) == "3\n"


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_pool_predicts_as_its_parent_does(method):
    model = dusknet.load(dusknet.bundled("cfg/mnist.cfg"), threads=2)
    expected = model.predict([PHOTO] * 8)  # which starts the parent's threads
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(model.predict, [[PHOTO] * 8] * 2).get(PATIENCE) == [expected] * 2


def test_a_fork_amid_other_threads_calls_does_not_hang(cfg, photos):
    script = f"""
        import os, signal, threading, warnings, dusknet
        warnings.simplefilter("ignore")
        model = dusknet.load(dusknet.bundled("cfg/mnist.cfg"), threads=2)
        learner = dusknet.load("small.cfg", threads=2)
        images = [{PHOTO!r}] * 2
        expected = model.predict(images)
        done = threading.Event()

        def repeat(work):
            while not done.is_set():
                work()

        def train():
            learner.train("photos", epochs=10**6, progress=False, callback=lambda row: done.is_set())

        for work in lambda: model.predict(images), lambda: dusknet.load("small.cfg"), train:
            threading.Thread(target=repeat, args=[work]).start()
        statuses = set()
        for child in range(15):
            if os.fork() == 0:
                signal.alarm({PATIENCE // 2})
                history = dusknet.load("small.cfg", threads=2).train("photos", out=str(child), epochs=1, progress=False)
                os._exit(0 if history.finished and model.predict(images) == expected else 1)
            statuses.add(os.wait()[1])
        done.set()
        print(statuses)
        """
    assert run_python(script) == "{0}\n"


def test_other_libraries_keep_their_threads_and_their_blas():
    write_cfg("wide.cfg", "[net] inputs=1024 batch=1024 epochs=1 [connected] output=1024 [cost]")  # for OpenBLAS
    other_blas = b"#include <stdlib.h>\nvoid cblas_sgemm(void) { abort(); }"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "blas.so", "-x", "c", "-"], input=other_blas, check=True)
    script = """
        import ctypes, numpy, threadpoolctl
        ctypes.CDLL("./blas.so", ctypes.RTLD_GLOBAL)  # as PyTorch loads MKL
        threadpoolctl.threadpool_limits(3)
        numpys = threadpoolctl.threadpool_info()
        import dusknet
        with_ours = threadpoolctl.threadpool_info()
        x = numpy.zeros((1024, 1024), numpy.float32)
        dusknet.load("wide.cfg", threads=1).train((x, x), valid=(x[:1], x[:1]), progress=False)
        print(all(library in with_ours for library in numpys), threadpoolctl.threadpool_info() == with_ours)
        """
    assert run_python(script) == "True True\n"


def test_memory_is_flat_over_many_calls(model):
    def resident_bytes():
        with open("/proc/self/statm") as pages:
            return int(pages.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def call(times):
        for _ in range(times):
            model.predict(image)
            model(x)

    image = colours()[0][0]
    x = np.zeros((1, 3, 8, 8), np.float32)
    call(1000)
    before = resident_bytes()
    call(20_000)
    assert resident_bytes() - before < 256 * 1024  # a leak of the smallest block, 16 bytes a call, would be more
