_target_: leadline.eval.data.local.BundledDataset
name: regressions
