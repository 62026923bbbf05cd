# Clusters genes by the correlation of their expression.
source("common.R")
samples <- pick(100, 400, 1000)
genes <- pick(120, 2400, 4800)
modules <- 12
module <- rep_len(seq_len(modules), genes)
levels <- noise(samples, modules)[, module] + noise(samples, genes)

tree <- hclust(as.dist(1 - cor(levels)), "average")
found <- cutree(tree, modules)

# cutree numbers the clusters in the order of their first members.
check(misplaced = c(mean(found != module), 0))
