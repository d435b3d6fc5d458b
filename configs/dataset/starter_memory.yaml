_target_: leadline.eval.data.local.BundledDataset
parts: [memory]
