<annotation>
<filename>BloodImage_00147.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>Platelets</name><bndbox><xmin>101</xmin><ymin>125</ymin><xmax>119</xmax><ymax>147</ymax></bndbox></object>
<object><name>WBC</name><bndbox><xmin>170</xmin><ymin>21</ymin><xmax>257</xmax><ymax>104</ymax></bndbox></object>
</annotation>
