# Writes simulated.csv, and R's fits to it as simulated.tsv. Run it in this folder.
suppressMessages(library(lme4))
set.seed(1)
n <- 300
d <- data.frame(
  x = round(rnorm(n), 2), z = round(runif(n, 0.05, 1), 2), g = sample(20, n, TRUE),
  h = sample(10, n, TRUE), f = sample(c("a", "B", "c"), n, TRUE)
)
eta <- with(d, 0.3 + 0.4 * x + rnorm(20, 0, 0.7)[g] + rnorm(10, 0, 0.5)[h] +
  x * rnorm(20, 0, 0.4)[g] + z * rnorm(10, 0, 0.8)[h])
d <- transform(d,
  y = rpois(n, exp(eta)), k = rbinom(n, 6, plogis(eta)), b = rbinom(n, 1, plogis(eta)),
  w = rnbinom(n, mu = exp(eta), size = 2), year = 2000 + round(5 * x), dose.mg = z * 1e-9
)
write.csv(d, "simulated.csv", row.names = FALSE, quote = FALSE)

tight <- glmerControl("bobyqa", tolPwrss = 1e-11, optCtrl = list(rhoend = 1e-9))
joined <- function(values) paste(signif(values, 10), collapse = ";")
fit <- function(formula, family = "poisson", link = "log") {
  f <- as.formula(formula)
  mixed <- length(findbars(f)) > 0
  model <- if (family == "negative_binomial") glmer.nb(f, d, control = tight)
  else if (mixed) glmer(f, d, get(family)(link), control = tight)
  else glm(f, get(family)(link), d, control = glm.control(1e-12))
  table <- coef(summary(model))
  sds <- if (mixed) sort(unlist(lapply(VarCorr(model), attr, "stddev"))) else 0
  data.frame(formula, family, link,
    names = paste(rownames(table), collapse = ";"), coefficients = joined(table[, 1]),
    standard_errors = joined(table[, 2]), sds = joined(sds), loglik = joined(logLik(model))
  )
}
write.table(sep = "\t", row.names = FALSE, quote = FALSE, file = "simulated.tsv", rbind(
  fit("y ~ x + f + (1 | g) + (1 | h)"),
  fit("y ~ x + z + (x | g) + (z | h)"),
  fit("y ~ x + (x || g) + (1 | h)"),
  fit("y ~ x + (1 | h/f)"),
  fit("y ~ x + (1 | g) + (1 | h) + (1 | g:h)"),
  fit("cbind(k, 6 - k) ~ x + (x | g) + (1 | h)", "binomial", "probit"),
  fit("cbind(k, 6 - k) ~ x + (x | g) + (1 | h)", "binomial", "cloglog"),
  fit("b ~ x + (1 | g)", "binomial", "cloglog"),
  fit("w ~ x + (1 | g)", "negative_binomial"),
  fit("y ~ poly(x, 2) * f + I(z^2) + log(z) + I(z > 0.5) + factor(h) + offset(z/2)"),
  fit("y ~ 0 + f + f:x + scale(z)"),
  fit("y ~ (x + f + z)^2 - x:z"),
  fit("y ~ f/x"),
  fit("y ~ factor(b) * f"),
  fit("y ~ year + I(year^2) + dose.mg"),
  fit("y > 1 ~ sqrt(z) + poly(x, 2, raw = TRUE)", "binomial", "logit")
))
