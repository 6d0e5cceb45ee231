"""Times scikit-learn's Gaussian process on 5 folds and a last fit, with one thread.

Each line of input is a run: its fold, its parameters and its time. Prints the seconds and the MAPE.
"""

import sys
import time
import warnings
from importlib import import_module

numpy = import_module("numpy")
process = import_module("sklearn.gaussian_process")
threadpoolctl = import_module("threadpoolctl")


def main() -> None:
    warnings.simplefilter("ignore")
    table = numpy.loadtxt(sys.stdin)
    folds, inputs, times = table[:, 0], numpy.log(table[:, 1:-1]), table[:, -1]
    inputs = (inputs - inputs.mean(axis=0)) / inputs.std(axis=0)
    kernels = process.kernels
    smooth = kernels.ConstantKernel() * kernels.Matern(numpy.ones(inputs.shape[1]), nu=2.5)
    model = process.GaussianProcessRegressor(smooth + kernels.WhiteKernel(), normalize_y=True)
    predicted = numpy.zeros_like(times)
    with threadpoolctl.threadpool_limits(1):
        began = time.perf_counter()
        for fold in numpy.unique(folds):
            model.fit(inputs[folds != fold], numpy.log(times[folds != fold]))
            predicted[folds == fold] = numpy.exp(model.predict(inputs[folds == fold]))
        model.fit(inputs, numpy.log(times))
        print(time.perf_counter() - began, numpy.abs(predicted / times - 1).mean())


main()
