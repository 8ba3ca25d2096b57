"""Nested resampling on Fisher's irises: tuning happens inside the outer splits, which all learners share."""

from pathlib import Path

from sklearn.datasets import load_iris

import cvwrapr_py as cw

iris = load_iris(as_frame=True)
task = cw.makeClassifTask(data=iris.data.assign(Species=iris.target_names[iris.target]), target="Species")
inner = cw.makeResampleDesc("CV", iters=3)

# Three learners under 5-fold cross-validation, and then a fourth on the same splits.
svm = cw.makeTuneWrapper("classif.ksvm", inner, par_set={"C": [0.5, 1, 2], "sigma": [0.5, 1, 2]})
cw.set_seed(1)
result = cw.benchmark(["classif.lda", "classif.qda", svm], task, cw.makeResampleDesc("CV", iters=5))
result = result.add("classif.naiveBayes")
print(result, result.perf, result.tuned_pars[svm.id], result.conf_mats[svm.id], sep="\n\n", end="\n\n")
print(result.pairwise().round(3).to_string(), end="\n\n")

# Schemes mix freely: here the bootstrap is outside, and cross-validation inside.
knn = cw.makeTuneWrapper("classif.kknn", inner, par_set={"k": range(1, 6)})
cw.set_seed(1)
boot = cw.benchmark(knn, task, cw.makeResampleDesc("Bootstrap", iters=5))
print(boot, boot.tuned_pars[knn.id], boot.conf_mats[knn.id], sep="\n\n", end="\n\n")

folder = Path("output")
folder.mkdir(exist_ok=True)
result.plot(main="Iris: error rates over 5 folds").figure.savefig(folder / "benchmark.png")
result.results[task.id][svm.id].plot(type="confusion", main=svm.id).figure.savefig(folder / "confusion.png")
print(f"The plots are in {folder}")
