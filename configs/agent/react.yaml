_target_: leadline.agent.methods.react.agent.ReAct
