<?xml version="1.0" encoding="UTF-8"?>
<!-- A start for your own policy. docs/security.md says who else needs what. -->
<policy version="0.2.0">
  <enclaves>
    <enclave path="/safecount">
      <profiles>
        <profile ns="/" node="safecount">
          <topics subscribe="ALLOW">
            <topic>~/checkpoints</topic>
            <topic>~/properties</topic>
            <topic>~/features</topic>
            <topic>scan</topic>
            <topic>odom</topic>
            <topic>goal_pose</topic>
            <topic>/tf</topic>
            <topic>/tf_static</topic>
            <topic>cmd_vel</topic>
            <topic>cmd_vel_policy</topic>
          </topics>
          <topics publish="ALLOW">
            <topic>~/violation_rates</topic>
            <topic>~/counterexamples</topic>
            <topic>~/scene_markers</topic>
            <topic>~/ranking</topic>
            <topic>~/errors</topic>
            <topic>~/status</topic>
            <topic>~/lock</topic>
            <topic>~/cmd_vel</topic>
            <topic>~/markers</topic>
            <topic>/diagnostics</topic>
            <topic>/rosout</topic>
          </topics>
          <services reply="ALLOW">
            <service>~/*</service>
          </services>
        </profile>
      </profiles>
    </enclave>

    <enclave path="/operator">
      <profiles>
        <profile ns="/" node="safecount_send">
          <topics publish="ALLOW">
            <topic>/rosout</topic>
          </topics>
          <services request="ALLOW">
            <service>/safecount/load_policy</service>
            <service>/safecount/load_properties</service>
            <service>/safecount/withdraw_policy</service>
          </services>
        </profile>
      </profiles>
    </enclave>

    <enclave path="/twist_mux">
      <profiles>
        <profile ns="/" node="twist_mux">
          <topics subscribe="ALLOW">
            <topic>/safecount/lock</topic>
            <topic>/safecount/cmd_vel</topic>
            <topic>cmd_vel_policy</topic>
            <topic>cmd_vel_teleop</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics publish="ALLOW">
            <topic>cmd_vel</topic>
            <topic>/diagnostics</topic>
            <topic>/parameter_events</topic>
            <topic>/rosout</topic>
          </topics>
          <services reply="ALLOW">
            <service>~/describe_parameters</service>
            <service>~/get_parameter_types</service>
            <service>~/get_parameters</service>
            <service>~/get_type_description</service>
            <service>~/list_parameters</service>
            <service>~/set_parameters</service>
            <service>~/set_parameters_atomically</service>
          </services>
        </profile>
      </profiles>
    </enclave>
  </enclaves>
</policy>
