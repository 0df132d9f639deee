import threading

from threadpoolctl import ThreadpoolController, threadpool_limits

from napari_endoscc.threads import one_blas_thread


def blas_threads():
    return sum(one["num_threads"] for one in ThreadpoolController().select(user_api="blas").info())


def test_blas_gets_its_threads_back_after_jobs_that_overlap():
    import numpy  # noqa: F401  (loads the library that is limited)

    entered, may_leave = threading.Event(), threading.Event()

    @one_blas_thread()
    def outlast():
        entered.set()
        may_leave.wait(30)

    with threadpool_limits(2, "blas"):
        before, other = blas_threads(), threading.Thread(target=outlast)
        with one_blas_thread():
            other.start()
            entered.wait(30)
            during = blas_threads()
        may_leave.set()
        other.join()
        assert during < before == blas_threads()
