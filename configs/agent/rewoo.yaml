_target_: leadline.agent.methods.rewoo.agent.ReWOO
