_target_: leadline.agent.methods.webweaver.agent.WebWeaver
