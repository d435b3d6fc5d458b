_target_: leadline.eval.data.local.FileDataset
path: ???
