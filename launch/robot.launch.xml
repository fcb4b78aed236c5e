<launch>
  <arg name="namespace" default="/" description="The robot's namespace"/>
  <arg name="params_file" default="$(find-pkg-share safecount)/config/robot.yaml"
       description="The node's parameters"/>
  <arg name="store" default="$(env HOME)/.ros/safecount"
       description="The folder that keeps checkpoints, properties and results"/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock"/>
  <arg name="scan" default="scan" description="The lidar's topic"/>
  <arg name="odom" default="odom" description="The odometry's topic"/>
  <arg name="goal" default="goal_pose" description="The goal's topic"/>
  <arg name="tf" default="/tf" description="The topic of transforms; that of static ones adds _static"/>
  <arg name="policy_cmd_vel" default="cmd_vel_policy" description="The policy's commands"/>
  <arg name="stamped" default="false" description="Velocities are TwistStamped instead of Twist"/>
  <arg name="shield" default="false"
       description="Turn the gate on, and have it send the nearest allowed command instead of zeros"/>
  <arg name="gate" default="$(var shield)"
       description="Pass commands on to safecount/cmd_vel, or zeros if locked or forbidden"/>
  <arg name="real_time" default="false"
       description="Pass messages at a real-time priority, which needs the right to"/>
  <arg name="twist_mux" default="false" description="Also start twist_mux, which obeys the lock"/>
  <arg name="twist_mux_file" default="$(find-pkg-share safecount)/config/twist_mux.yaml"
       description="Its parameters"/>
  <arg name="base_cmd_vel" default="cmd_vel" description="Its output"/>

  <let name="prefix" value="env" unless="$(var real_time)"/>
  <let name="prefix" value="chrt --fifo 1" if="$(var real_time)"/>
  <node pkg="safecount" exec="safecount_node" name="safecount" namespace="$(var namespace)"
        output="screen" launch-prefix="$(var prefix)">
    <param from="$(var params_file)"/>
    <param name="store" value="$(var store)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <param name="cmd_vel_stamped" value="$(var stamped)"/>
    <param name="gate_cmd_vel" value="$(var gate)"/>
    <param name="shield" value="$(var shield)"/>
    <remap from="scan" to="$(var scan)"/>
    <remap from="odom" to="$(var odom)"/>
    <remap from="goal_pose" to="$(var goal)"/>
    <remap from="/tf" to="$(var tf)"/>
    <remap from="/tf_static" to="$(var tf)_static"/>
    <remap from="cmd_vel" to="$(var policy_cmd_vel)"/>
  </node>

  <!-- With the gate on, no command may reach twist_mux except through it. -->
  <let name="mux_input" value="$(var policy_cmd_vel)" unless="$(var gate)"/>
  <let name="mux_input" value="safecount/cmd_vel" if="$(var gate)"/>
  <node if="$(var twist_mux)" pkg="twist_mux" exec="twist_mux" name="twist_mux"
        namespace="$(var namespace)" output="screen">
    <param from="$(var twist_mux_file)"/>
    <param name="use_stamped" value="$(var stamped)"/>
    <remap from="cmd_vel_policy" to="$(var mux_input)"/>
    <remap from="cmd_vel_out" to="$(var base_cmd_vel)"/>
  </node>
</launch>
