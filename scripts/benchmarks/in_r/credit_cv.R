set.seed(1)
n <- 1000
loans <- data.frame(months = 6 * sample(10, n, TRUE), amount = round(exp(rnorm(n, 8, 0.7))),
                    age = round(19 + rexp(n, 1 / 16)),
                    account = sample(c("none", "overdrawn", "small", "large"), n, TRUE),
                    purpose = sample(c("car", "furniture", "business"), n, TRUE))
log_odds <- with(loans, 2 - months / 25 + age / 60 - 1.5 * (account == "overdrawn") + (account == "large"))
loans$repaid <- as.integer(runif(n) < plogis(log_odds))
model <- glm(repaid ~ months + log(amount) + age + account + purpose, binomial, loans)
summary(model)
rates <- replicate(200, {
  train <- sample(n, 950)
  granted <- predict(update(model, data = loans[train, ]), loans[-train, ], type = "response") > 0.5
  repaid <- loans$repaid[-train] == 1
  c(mean(granted == repaid), mean(granted & !repaid), mean(!granted & repaid))
})
rowMeans(rates)
cost <- \(y, probability) mean(abs(y - probability) > 0.5)
1 - boot::cv.glm(loans, model, cost)$delta[1]
png("credit.png")
hist(rates[1, ])
cat(format(1 - boot::cv.glm(loans, model, cost, K = 10)$delta[1], digits = 15))
