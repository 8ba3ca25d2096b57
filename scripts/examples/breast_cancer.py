"""A cross-validated logistic lasso on the Wisconsin breast cancer data (Wolberg, Street and Mangasarian)."""

from pathlib import Path

from sklearn.datasets import load_breast_cancer

import cvwrapr_py as cw

x, y = load_breast_cancer(return_X_y=True, as_frame=True)

cw.set_seed(1)
cv = cw.kfoldcv(x, y, train_fun=cw.glmnet, predict_fun=cw.predict, family="binomial", keep=True)
print(cv, end="\n\n")
errors = cw.computeError(cv.fit_preval, y, cv.lambda_, cv.foldid, type_measure="class", family="binomial")
print(errors, end="\n\n")

coef = cw.coef(cv.overallfit, s=cv.lambda_1se)
print(coef[coef != 0].to_string(), end="\n\n")

picture = Path("output/breast_cancer.png")
picture.parent.mkdir(exist_ok=True)
cw.plot(cv, main="Breast cancer: logistic lasso, 10 folds").figure.savefig(picture)
print(f"The plot is in {picture}")
