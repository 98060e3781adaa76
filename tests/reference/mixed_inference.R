# Conditional predictions and profile intervals of mixed models, from glmmTMB.
library(glmmTMB)
d <- read.csv("simulated.csv")
new <- data.frame(x = 2, z = 0.5, g = 3, h = d$h[1])
fits <- data.frame(
  formula = c("y ~ x + (x | g)", "y ~ x + (1 | g) + (1 | h)", "w ~ x + (1 | g)", "w ~ x + (1 | g)"),
  family = c("poisson", "poisson", "nbinom1", "poisson"),
  zero = c("~0", "~0", "~0", "~z")
)
results <- t(sapply(seq_len(nrow(fits)), function(i) {
  fit <- glmmTMB(as.formula(fits$formula[i]), d, fits$family[i], as.formula(fits$zero[i]))
  predicted <- predict(fit, new, type = "response", se.fit = TRUE)
  limits <- confint(fit, parm = 2, method = "profile")
  signif(c(mean = unname(predicted$fit), error = unname(predicted$se.fit), low = limits[1], high = limits[2]), 7)
}))
write.table(cbind(fits, results), "mixed_inference.tsv", sep = "\t", quote = FALSE, row.names = FALSE)
