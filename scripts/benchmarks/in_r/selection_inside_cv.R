set.seed(123)
data <- data.frame(matrix(rnorm(150 * 110), 150), Y = rnorm(150))
select <- function(rows) {
  null <- lm(Y ~ 1, rows)
  MASS::stepAIC(null, scope = list(lower = null, upper = lm(Y ~ ., rows)), trace = 0)
}
chosen <- select(data)
methods <- list(\(rows) lm(formula(chosen), rows), select, \(rows) lm(Y ~ 1, rows))
set.seed(17)
errors <- replicate(20, {
  folds <- sample(rep_len(1:5, 150))
  sapply(methods, function(method) {
    predicted <- data$Y
    for (k in 1:5) predicted[folds == k] <- predict(method(data[folds != k, ]), data[folds == k, ])
    mean((data$Y - predicted)^2)
  })
})
png("selection.png")
boxplot(t(errors))
cat(format(mean(errors), digits = 15))
