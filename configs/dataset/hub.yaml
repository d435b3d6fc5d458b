_target_: leadline.eval.data.hub.HubDataset
path: ???
